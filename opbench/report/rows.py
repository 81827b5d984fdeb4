"""Results as flat rows, each with its speed-ups over the other variants of its case."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from ..suite.benchmark import REFERENCE
from .model import Result

_OWN_FIELDS = [
    *("operator", "name", "params", "variant", "direction", "mode", "threads"),
    *("status", "reason", "check", "best_us", "median_us"),
]
_RAN = ["isa", "algorithm", "engine"]
_COSTS = ["peak_bytes", "compile_seconds"]
COLUMNS = [
    *_OWN_FIELDS,
    "speedup_over_torch",
    "speedup_over_reference",
    "gb_per_s",
    "share_of_limit",
    *_RAN,
    *_COSTS,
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
            **{name: getattr(result, name) for name in _OWN_FIELDS + _COSTS},
            "speedup_over_torch": _over_best_time(result, torch),
            "speedup_over_reference": _over_best_time(result, reference),
            "gb_per_s": _over_best_time(result, (result.bytes_moved or 0) / 1000),
            "share_of_limit": _over_best_time(result, result.limit_us),
            **{name: result.ran.get(name) for name in _RAN},
        }
        for result in case
    ]


def _best(case: list[Result], is_wanted: Callable[[str], bool]) -> float | None:
    times = [each.best_us for each in case if is_wanted(each.variant) and each.status == "ok"]
    return min(filter(None, times), default=None)


def _over_best_time(result: Result, amount: float | None) -> float | None:
    if result.status != "ok" or not (amount and result.best_us):
        return None
    return amount / result.best_us
