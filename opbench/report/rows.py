"""Results as flat rows, each with its speed-ups over the other variants of its case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..suite.benchmark import REFERENCE
from .metrics import METRICS, over_best_time

if TYPE_CHECKING:  # A Report imports this module to make its data frame.
    from .model import Result

_OWN_FIELDS = [
    *("operator", "name", "params", "variant", "direction", "mode", "threads"),
    *("status", "reason", "check", "best_us", "median_us"),
]
_RAN = ["isa", "algorithm", "engine"]
# Programs may read columns by position, so the metrics after the first two come last.
COLUMNS = [
    *_OWN_FIELDS,
    "speedup_over_torch",
    "speedup_over_reference",
    *(metric.name for metric in METRICS[:2]),
    *_RAN,
    *(metric.name for metric in METRICS[2:]),
    "warnings",
]


def by_case(results: Iterable[Result]) -> list[list[Result]]:
    cases = defaultdict(list)
    for result in results:
        cases[result.case_key].append(result)
    return list(cases.values())


def result_rows(results: Iterable[Result]) -> list[dict[str, Any]]:
    return [row for case in by_case(results) for row in case_rows(case)]


def is_torchs(variant: str) -> bool:
    return variant.partition("_")[0] == "torch"


def case_rows(case: list[Result]) -> list[dict[str, Any]]:
    """Speed-ups are ratios of best times. Torch's is that of its fastest engine."""
    torch = _best(case, is_torchs)
    reference = _best(case, lambda variant: variant == REFERENCE)
    return [
        {
            **{name: getattr(result, name) for name in _OWN_FIELDS},
            "speedup_over_torch": over_best_time(result, torch),
            "speedup_over_reference": over_best_time(result, reference),
            **{metric.name: metric.value_of(result) for metric in METRICS},
            "warnings": "; ".join(warning.text for warning in result.warnings) or None,
            **{name: result.ran.get(name) for name in _RAN},
        }
        for result in case
    ]


def _best(case: list[Result], is_wanted: Callable[[str], bool]) -> float | None:
    times = [each.best_us for each in case if is_wanted(each.variant) and each.status == "ok"]
    return min(filter(None, times), default=None)
