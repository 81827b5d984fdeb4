"""The cells of a report's summary, for the table and Markdown formats."""

from typing import Any

from ..model import Identified, Report, Result
from ..rows import case_rows
from .grid import show_factor, show_time


def headings(with_memory: bool) -> list[str]:
    """All but the first and the last two are numbers."""
    memory = ["GB/s", "% of limit"] if with_memory else []
    return ["variant", "best", "median", "vs torch", "vs reference", *memory, "check", "notes"]


def has_memory_figures(report: Report) -> bool:
    return any(result.bytes_moved for result in report.results)


def case_title(result: Identified) -> str:
    """The case's name, with whatever else sets it apart from the usual."""
    unusual = [
        result.direction if result.direction != "forward" else "",
        result.mode if result.mode != "eager" else "",
        f"{result.threads} threads" if (result.threads or 1) > 1 else "",
    ]
    return result.name + (f" ({', '.join(filter(None, unusual))})" if any(unusual) else "")


def case_cells(case: list[Result], with_memory: bool) -> list[list[str]]:
    return [
        [
            row["variant"],
            show_time(row["best_us"]),
            show_time(row["median_us"]),
            show_factor(row["speedup_over_torch"]),
            show_factor(row["speedup_over_reference"]),
            *(_memory_cells(row) if with_memory else []),
            _outcome(row),
            row["reason"] or _what_ran(row),
        ]
        for row in case_rows(case)
    ]


def _memory_cells(row: dict[str, Any]) -> list[str]:
    rate, share = row["gb_per_s"], row["share_of_limit"]
    return ["-" if rate is None else f"{rate:.1f}", "-" if share is None else f"{share:.0%}"]


def _outcome(row: dict[str, Any]) -> str:
    status: str = row["status"]
    return {"ok": str(row["check"]), "skipped": status}.get(status, status.upper())


def _what_ran(row: dict[str, Any]) -> str:
    engine = row["engine"] and f"{row['engine']} engine"
    return ", ".join(str(part) for part in (row["isa"], row["algorithm"], engine) if part)
