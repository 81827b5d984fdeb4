"""A report's results, in the order in which they are shown, and as flat rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import speedups
from .metrics import METRICS

if TYPE_CHECKING:  # A Report imports this module to make its data frame.
    from .model import Report, Result

_OWN_FIELDS = [
    *("operator", "name", "params", "variant", "direction", "mode", "threads"),
    *("status", "reason", "check", "best_us", "median_us"),
]
_RAN = ["isa", "algorithm", "engine"]
# Programs may read columns by position, so newer ones come last.
COLUMNS = [
    *_OWN_FIELDS,
    *speedups.NAMES[:2],
    *(metric.name for metric in METRICS[:2]),
    *_RAN,
    *(metric.name for metric in METRICS[2:]),
    "warnings",
    *speedups.NAMES[2:],
    "group",
]


def by_case(results: Iterable[Result]) -> list[list[Result]]:
    """A case's thread counts stand together, and so do the tests of a group."""
    nested: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for result in results:
        series = result.series_key
        nested[result.group or series][series][result.case_key].append(result)
    return [case for group in nested.values() for own in group.values() for case in own.values()]


def result_rows(report: Report) -> list[dict[str, Any]]:
    metrics = [*speedups.speedups_in(report), *METRICS]
    return [
        {
            **{name: getattr(result, name) for name in (*_OWN_FIELDS, "group")},
            **{metric.name: metric.value_of(result) for metric in metrics},
            "warnings": "; ".join(warning.text for warning in result.warnings) or None,
            **{name: result.ran.get(name) for name in _RAN},
        }
        for case in by_case(report.results)
        for result in case
    ]
