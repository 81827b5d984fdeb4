"""Results in the order in which they are shown, and results and verdicts as flat rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import speedups
from .metrics import METRICS, Metric
from .recorded import added_us, recordings_in, total_us

if TYPE_CHECKING:  # A Report imports this module to make its data frame.
    from .comparison import Comparison, Row
    from .model import Report, Result

IDENTITY = ["operator", "name", "params", "variant", "direction", "mode", "threads"]
RECORDED = ["count", "module", "is_whole_model"]
_OWN_FIELDS = [*IDENTITY, "status", "reason", "check", "best_us", "median_us"]
_RAN = ["isa", "algorithm", "engine"]
# Programs may read columns by position, so newer ones come last.
COLUMNS = [
    *_OWN_FIELDS,
    *speedups.NAMES[:2],
    *(metric.name for metric in METRICS[:2]),
    *_RAN,
    *(metric.name for metric in METRICS[2:6]),
    "warnings",
    *speedups.NAMES[2:],
    "group",
    *RECORDED,
    *("model_us", "total_us", "share_of_model"),
    *(metric.name for metric in METRICS[6:]),
]
_JUDGED = ("before", "after", "verdict")
_VERDICT_COLUMNS = [
    *IDENTITY,
    *("before_us", "after_us", "ratio", "low", "high", "threshold", "verdict", "reason"),
    *("host", "doubt", "command"),
    *RECORDED,
    *("added_us", "is_minor", "why", "why_kinds"),
    *("before_peak_bytes", "after_peak_bytes", "is_memory_regression"),
    *("before_count", "same_cause_as"),
]


def by_case(results: Iterable[Result]) -> list[list[Result]]:
    """A case's thread counts stand together, and so do the tests of a group."""
    nested: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for result in results:
        series = result.series_key
        nested[result.group or series][series][result.case_key].append(result)
    return [case for group in nested.values() for own in group.values() for case in own.values()]


def result_rows(report: Report) -> list[dict[str, Any]]:
    metrics: list[speedups.Speedup | Metric] = [*speedups.speedups_in(report), *METRICS]
    shares = {
        id(call): recording.share_of(total_us(call))
        for recording in recordings_in(report.results)
        for call in recording.calls
    }
    return [
        {
            **{name: getattr(result, name) for name in (*_OWN_FIELDS, *RECORDED)},
            "group": result.group,
            "model_us": result.model_us,
            "total_us": total_us(result),
            "share_of_model": shares.get(id(result)),
            **{metric.name: metric.value_of(result) for metric in metrics},
            "warnings": "; ".join(warning.text for warning in result.warnings) or None,
            **{name: result.ran.get(name) for name in _RAN},
        }
        for case in by_case(report.results)
        for result in case
    ]


def further_metrics(rows: Iterable[Row]) -> list[str]:
    """Those that were judged beside time, which is each row's first."""
    return list(dict.fromkeys(each.metric for row in rows for each in row.judgements[1:]))


def verdict_columns(comparison: Comparison) -> list[str]:
    own = (f"{metric}_{part}" for metric in further_metrics(comparison.rows) for part in _JUDGED)
    return [*_VERDICT_COLUMNS, *own]


def verdict_rows(comparison: Comparison) -> list[dict[str, Any]]:
    empty = dict.fromkeys(verdict_columns(comparison))
    return [
        empty
        | vars(row)
        | {f"{it.metric}_{part}": getattr(it, part) for it in row.judgements for part in _JUDGED}
        | {
            "added_us": added_us(row),
            "why": " ".join(cause.text for cause in row.why) or None,
            "why_kinds": ",".join(cause.kind for cause in row.why) or None,
        }
        for row in comparison.rows
    ]
