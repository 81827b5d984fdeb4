"""Live sides, compared pair by pair. The pair of processes is the statistical unit.

Each pair gives two log ratios. The typical one is the mean of the middle half of the ratios of
samples taken back to back, which ignores bursts of noise. It also ignores a rare slow call, so the
second is the ratio of the means over all calls.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from .intervals import Interval, around, student_margin

ONE_SIDED_TAIL = 0.05

_TRIMMED_SHARE = 0.125  # Now and then a process is much slower for its whole life.
_BORROWED_FREEDOM = 3  # The other cases' spread counts as much as this many more pairs.
_ASSUMED_SPREAD = 0.04  # It stands in for the other cases while there are few.
_LEAST_SPREAD = 0.005
# Spreads differ between cases, and the median of small samples understates them.
_CAUTION = 1.5


class Samples(Protocol):
    us: list[float]
    every_call_us: list[float]


class ProcessPair(NamedTuple):
    typical: float
    mean: float
    base_median_us: float = 1
    base_mean_us: float = 1


class Estimate(NamedTuple):
    """A log ratio with its standard error."""

    value: float
    error: float
    freedom: int

    def least(self, tail: float = ONE_SIDED_TAIL) -> float:
        return self.value - student_margin(self.error, self.freedom, tail)

    def most(self, tail: float = ONE_SIDED_TAIL) -> float:
        return self.value + student_margin(self.error, self.freedom, tail)

    def interval(self) -> Interval:
        return around(*self, (ONE_SIDED_TAIL, ONE_SIDED_TAIL))


class Spreads(NamedTuple):
    """How much each of the two log ratios usually varies from pair to pair, in this suite."""

    typical: float
    mean: float


def typical_log_ratio(base_us: Sequence[float], head_us: Sequence[float]) -> float:
    ordered = sorted(map(_log_ratio, base_us, head_us))
    return statistics.fmean(ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4])


def summarize_pair(base: Samples, head: Samples) -> ProcessPair:
    typical = typical_log_ratio(base.us, head.us)
    means = [statistics.fmean(side.every_call_us) for side in (base, head)]
    return ProcessPair(typical, _log_ratio(*means), statistics.median(base.us), means[0])


def usual_spreads(cases: Iterable[Sequence[ProcessPair]]) -> Spreads:
    columns = [list(zip(*pairs, strict=True))[:2] for pairs in cases]

    def usual(index: int) -> float:
        own = [
            _CAUTION * math.sqrt(_squares(each[index]) / (len(each[index]) - 1)) for each in columns
        ]
        return max(statistics.median([*own, _ASSUMED_SPREAD, _ASSUMED_SPREAD]), _LEAST_SPREAD)

    return Spreads(usual(0), usual(1))


def estimates(pairs: Sequence[ProcessPair], usual: Spreads) -> tuple[Estimate, Estimate]:
    """The typical ratio and the mean ratio. The mean keeps its outliers, to see rare calls."""
    typical = estimate([pair.typical for pair in pairs], usual.typical, _TRIMMED_SHARE)
    return typical, estimate([pair.mean for pair in pairs], usual.mean)


def estimate(log_ratios: Sequence[float], usual_spread: float, trimmed: float = 0) -> Estimate:
    """Tukey and McLaughlin's trimmed mean, with a variance that leans on the other cases'."""
    ordered, count = sorted(log_ratios), len(log_ratios)
    cut = int(trimmed * count)
    kept = ordered[cut : count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    freedom = len(kept) - 1 + _BORROWED_FREEDOM
    variance = (_squares(winsorized) + _BORROWED_FREEDOM * usual_spread**2) / freedom
    return Estimate(sum(kept) / len(kept), math.sqrt(variance / len(kept)), freedom)


def _squares(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values)


def _log_ratio(before_us: float, after_us: float) -> float:
    nanosecond = 1e-3  # A call may be too short for the clock to see.
    return math.log(max(after_us, nanosecond) / max(before_us, nanosecond))
