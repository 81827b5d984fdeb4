"""The cells of a report's summary, for the table and Markdown formats."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ...report.metrics import METRICS, Metric, Unit
from ...report.model import Identified, Report, Result
from ...report.rows import by_case
from ...report.speedups import speedups_in
from .grid import show_bytes, show_factor, show_time

_SHOW: dict[Unit, Callable[[Any], str]] = {
    "us": show_time,
    "seconds": "{:.2f} s".format,
    "bytes": show_bytes,
    "rate": "{:.1f}".format,
    "share": "{:.0%}".format,
    "factor": show_factor,
}


def metrics_shown(report: Report) -> list[Metric]:
    """A metric has a column only if some result has a value for it."""
    return [
        metric
        for metric in (
            *(Metric(it.name, it.heading, "factor", it.value_of) for it in speedups_in(report)),
            *METRICS,
        )
        if metric.heading and any(metric.value_of(it) is not None for it in report.results)
    ]


def metric_cell(metric: Metric, result: Result) -> str:
    value = metric.value_of(result)
    return "-" if value is None else _SHOW[metric.unit](value)


def headings(optional: list[Metric]) -> list[str]:
    """All but the first and the last two are numbers."""
    return ["variant", "best", "median", *(str(it.heading) for it in optional), "check", "notes"]


def case_title(result: Identified) -> str:
    """The case's name, with whatever else sets it apart from the usual."""
    unusual = [
        result.direction if result.direction != "forward" else "",
        result.mode if result.mode != "eager" else "",
        f"{result.threads} threads" if (result.threads or 1) > 1 else "",
    ]
    return result.name + (f" ({', '.join(filter(None, unusual))})" if any(unusual) else "")


def case_cells(case: list[Result], optional: list[Metric]) -> list[list[str]]:
    return [
        [
            result.variant,
            show_time(result.best_us),
            show_time(result.median_us),
            *(metric_cell(metric, result) for metric in optional),
            _outcome(result),
            _notes(result),
        ]
        for result in case
    ]


class Cells(NamedTuple):
    """A report as one table, with the case in the first column."""

    headings: list[str]
    rows: list[list[str]]
    numeric: range
    results: list[Result]  # There is one for each row.


def cells_of(report: Report) -> Cells:
    optional, cases = metrics_shown(report), by_case(report.results)
    rows = [[case_title(case[0]), *cells] for case in cases for cells in case_cells(case, optional)]
    titles = ["case", *headings(optional)]
    return Cells(titles, rows, range(2, len(titles) - 2), [it for case in cases for it in case])


def _outcome(result: Result) -> str:
    return {"ok": result.check, "skipped": "skipped"}.get(result.status, result.status.upper())


def _notes(result: Result) -> str:
    return "; ".join(filter(None, [result.group and f"group {result.group}", *remarks_on(result)]))


def remarks_on(result: Result) -> list[str]:
    """Why it is not ok or not checked, or else what ran, and then its warnings."""
    is_harmless = result.changed_inputs and not any(it.kind == "inputs" for it in result.warnings)
    is_unchecked = result.status == "ok" and result.check == "unchecked" and result.reason
    remarks = [
        f"unchecked: {result.reason}" if is_unchecked else result.reason or _what_ran(result.ran),
        *(warning.text for warning in result.warnings),
        f"it changes {', '.join(result.changed_inputs)}" if is_harmless else None,
    ]
    return list(filter(None, remarks))


def warning_lines(results: Iterable[Result]) -> list[str]:
    return [f"{case_title(it)} [{it.variant}]: {own.text}" for it in results for own in it.warnings]


def _what_ran(ran: dict[str, Any]) -> str:
    engine = ran.get("engine") and f"{ran['engine']} engine"
    return ", ".join(str(part) for part in (ran.get("isa"), ran.get("algorithm"), engine) if part)
