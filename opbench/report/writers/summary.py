"""The cells of a report's summary, for the table and Markdown formats."""

from typing import Any

from ..model import Identified, Result
from ..rows import case_rows
from .grid import show_factor, show_time

HEADINGS = ["variant", "best", "median", "vs torch", "vs reference", "check", "notes"]
NUMERIC = range(1, 5)


def case_title(result: Identified) -> str:
    """The case's name, with whatever else sets it apart from the usual."""
    unusual = [
        result.direction if result.direction != "forward" else "",
        result.mode if result.mode != "eager" else "",
        f"{result.threads} threads" if (result.threads or 1) > 1 else "",
    ]
    return result.name + (f" ({', '.join(filter(None, unusual))})" if any(unusual) else "")


def case_cells(case: list[Result]) -> list[list[str]]:
    return [
        [
            row["variant"],
            show_time(row["best_us"]),
            show_time(row["median_us"]),
            show_factor(row["speedup_over_torch"]),
            show_factor(row["speedup_over_reference"]),
            _outcome(row),
            row["reason"] or _what_ran(row),
        ]
        for row in case_rows(case)
    ]


def _outcome(row: dict[str, Any]) -> str:
    status: str = row["status"]
    return {"ok": str(row["check"]), "skipped": status}.get(status, status.upper())


def _what_ran(row: dict[str, Any]) -> str:
    engine = row["engine"] and f"{row['engine']} engine"
    return ", ".join(str(part) for part in (row["isa"], row["algorithm"], engine) if part)
