"""What to say about one result: its title, its figures and its remarks."""

from collections.abc import Callable, Iterable
from typing import Any

from ...analysis.compilations import events_in
from ...report.metrics import Metric, Unit
from ...report.model import Identified, Result
from .grid import show_bytes, show_factor, show_time, valued

_SHOW: dict[Unit, Callable[[Any], str]] = {
    "us": show_time,
    "seconds": "{:.2f} s".format,
    "bytes": show_bytes,
    "rate": "{:.1f}".format,
    "share": "{:.0%}".format,
    "factor": show_factor,
    "count": "{:,}".format,
}


def metric_cell(metric: Metric, result: Result) -> str:
    value = metric.value_of(result)
    if value is None and metric.unit == "count" and result.compilation:
        return "unknown"
    return "-" if value is None else valued(_SHOW[metric.unit](value), value)


def case_title(result: Identified) -> str:
    """The case's name, with whatever else sets it apart from the usual."""
    unusual = [
        result.direction if result.direction != "forward" else "",
        result.mode if result.mode != "eager" else "",
        f"{result.threads} threads" if (result.threads or 1) > 1 else "",
    ]
    return result.name + (f" ({', '.join(filter(None, unusual))})" if any(unusual) else "")


def remarks_on(result: Result) -> list[str]:
    """Why it is not ok or not checked, or else what ran, and then its warnings."""
    is_harmless = result.changed_inputs and not result.has_warning("inputs")
    is_unchecked = result.status == "ok" and result.check == "unchecked" and result.reason
    remarks = [
        f"unchecked: {result.reason}" if is_unchecked else result.reason or _what_ran(result.ran),
        *(warning.text for warning in result.warnings),
        f"it changes {', '.join(result.changed_inputs)}" if is_harmless else None,
        *result.left_out,
        *(events_in(result.compilation) if result.compilation else ()),
    ]
    return list(filter(None, remarks))


def warning_lines(results: Iterable[Result]) -> list[str]:
    return [f"{case_title(it)} [{it.variant}]: {own.text}" for it in results for own in it.warnings]


def _what_ran(ran: dict[str, Any]) -> str:
    engine = ran.get("engine") and f"{ran['engine']} engine"
    return ", ".join(str(part) for part in (ran.get("isa"), ran.get("algorithm"), engine) if part)
