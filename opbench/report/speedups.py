"""A result's speed over others in its report. Each is a ratio of best times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from ..suite.benchmark import REFERENCE
from .metrics import over_best_time

if TYPE_CHECKING:  # A Report imports this module to make its data frame.
    from .model import Report, Result

NAMES = [
    "speedup_over_torch",
    "speedup_over_reference",
    "speedup_over_baseline",
    "speedup_over_fewest_threads",
    "speedup_over_fastest_in_group",
]

_LONGEST_IN_A_HEADING = 20


class Speedup(NamedTuple):
    name: str  # It is the column's name in CSV and in data frames.
    heading: str | None  # Without one, it is left out of the tables for people.
    baseline_of: Callable[[Result], Result | None]

    def value_of(self, result: Result) -> float | None:
        """Above 1, the result is faster than its baseline."""
        baseline = self.baseline_of(result)
        return over_best_time(result, baseline.best_us) if baseline else None

    def ratio_of(self, result: Result) -> float | None:
        """Its time over its baseline's."""
        baseline = self.baseline_of(result)
        if not (baseline and baseline.best_us and result.status == "ok" and result.best_us):
            return None
        return result.best_us / baseline.best_us


def is_torchs(variant: str) -> bool:
    return variant.partition("_")[0] == "torch"


def baselines_in(case: Iterable[Result], chosen: str | None) -> list[Result]:
    """The chosen variant, or else torch's, or else the reference. The fastest comes first."""
    timed = [result for result in case if result.status == "ok" and result.best_us]
    named = [result for result in timed if result.variant == (chosen or REFERENCE)]
    torchs = [] if chosen else [result for result in timed if is_torchs(result.variant)]
    return sorted(torchs or named, key=lambda result: result.best_us or 0)


def at_several_thread_counts(results: Iterable[Result]) -> set[Hashable]:
    """Returns the series keys of the cases that were measured at more than one."""
    pairs = {(result.series_key, result.threads) for result in results if result.threads}
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}


def speedups_in(report: Report) -> list[Speedup]:
    """They are in the order of NAMES. Where several results qualify, the fastest counts."""
    timed = [result for result in report.results if result.status == "ok" and result.best_us]

    def over(
        is_wanted: Callable[[Result], object],
        key_of: Callable[[Result], Hashable] = lambda it: it.case_key,
    ) -> Callable[[Result], Result | None]:
        slowest_first = sorted(filter(is_wanted, timed), key=lambda it: -(it.best_us or 0))
        bests = {key_of(result): result for result in slowest_first}
        return lambda it: bests.get(key_of(it)) if bests else None

    baseline, scaled = report.baseline, at_several_thread_counts(timed)
    fewest = min((it.threads or 1 for it in timed if it.series_key in scaled), default=None)
    is_short = len(baseline or "") <= _LONGEST_IN_A_HEADING
    columns = [
        (None if baseline else "vs torch", over(lambda it: is_torchs(it.variant))),
        (None if baseline else "vs reference", over(lambda it: it.variant == REFERENCE)),
        (f"vs {baseline if is_short else 'baseline'}", over(lambda it: it.variant == baseline)),
        (
            f"vs {fewest} {'thread' if fewest == 1 else 'threads'}",
            over(
                lambda it: it.threads == fewest and it.series_key in scaled,
                lambda it: (it.series_key, it.variant),
            ),
        ),
        ("vs group's fastest", over(lambda it: it.group, lambda it: (it.group, it.threads))),
    ]
    return [Speedup(name, *column) for name, column in zip(NAMES, columns, strict=True)]
