"""The cells of a report's summary, for the table and Markdown formats."""

from collections.abc import Callable
from typing import Any

from ...report.model import Identified, Report, Result
from ...report.rows import case_rows
from .grid import show_bytes, show_factor, show_time


def _shown(field: str, show: Callable[[Any], str]) -> Callable[[dict[str, Any]], str]:
    return lambda row: "-" if row[field] is None else show(row[field])


# Each is there only if some result has the attribute.
_OPTIONAL = {
    "GB/s": ("bytes_moved", _shown("gb_per_s", "{:.1f}".format)),
    "% of limit": ("limit_us", _shown("share_of_limit", "{:.0%}".format)),
    "peak memory": ("peak_bytes", _shown("peak_bytes", show_bytes)),
    "compiling": ("compile_seconds", _shown("compile_seconds", "{:.2f} s".format)),
}


def optional_headings(report: Report) -> list[str]:
    return [
        heading
        for heading, (attribute, _) in _OPTIONAL.items()
        if any(getattr(result, attribute) is not None for result in report.results)
    ]


def headings(optional: list[str]) -> list[str]:
    """All but the first and the last two are numbers."""
    return ["variant", "best", "median", "vs torch", "vs reference", *optional, "check", "notes"]


def case_title(result: Identified) -> str:
    """The case's name, with whatever else sets it apart from the usual."""
    unusual = [
        result.direction if result.direction != "forward" else "",
        result.mode if result.mode != "eager" else "",
        f"{result.threads} threads" if (result.threads or 1) > 1 else "",
    ]
    return result.name + (f" ({', '.join(filter(None, unusual))})" if any(unusual) else "")


def case_cells(case: list[Result], optional: list[str]) -> list[list[str]]:
    return [
        [
            row["variant"],
            show_time(row["best_us"]),
            show_time(row["median_us"]),
            show_factor(row["speedup_over_torch"]),
            show_factor(row["speedup_over_reference"]),
            *(_OPTIONAL[heading][1](row) for heading in optional),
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
