"""The cells of a report's summary, for the table and Markdown formats."""

from collections.abc import Callable, Iterable
from typing import Any

from ...report.metrics import METRICS, Metric, Unit
from ...report.model import Identified, Report, Result
from ...report.rows import case_rows
from .grid import show_bytes, show_factor, show_time

_SHOW: dict[Unit, Callable[[Any], str]] = {
    "us": show_time,
    "seconds": "{:.2f} s".format,
    "bytes": show_bytes,
    "rate": "{:.1f}".format,
    "share": "{:.0%}".format,
}
_BY_HEADING = {metric.heading: metric for metric in METRICS if metric.heading}


def optional_headings(report: Report) -> list[str]:
    """A metric has a column only if some result has a value for it."""
    return [
        heading
        for heading, metric in _BY_HEADING.items()
        if any(metric.value_of(result) is not None for result in report.results)
    ]


def _metric_cell(metric: Metric, value: float | None) -> str:
    return "-" if value is None else _SHOW[metric.unit](value)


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
            *(
                _metric_cell(metric, row[metric.name])
                for metric in map(_BY_HEADING.__getitem__, optional)
            ),
            _outcome(row),
            _notes(result, row),
        ]
        for result, row in zip(case, case_rows(case), strict=True)
    ]


def _outcome(row: dict[str, Any]) -> str:
    status: str = row["status"]
    return {"ok": str(row["check"]), "skipped": status}.get(status, status.upper())


def _notes(result: Result, row: dict[str, Any]) -> str:
    is_harmless = result.changed_inputs and not any(it.kind == "inputs" for it in result.warnings)
    changes = f"it changes {', '.join(result.changed_inputs)}" if is_harmless else None
    return "; ".join(filter(None, [row["warnings"], changes, row["reason"] or _what_ran(row)]))


def warning_lines(results: Iterable[Result]) -> list[str]:
    return [f"{case_title(it)} [{it.variant}]: {own.text}" for it in results for own in it.warnings]


def _what_ran(row: dict[str, Any]) -> str:
    engine = row["engine"] and f"{row['engine']} engine"
    return ", ".join(str(part) for part in (row["isa"], row["algorithm"], engine) if part)
