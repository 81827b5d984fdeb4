"""An interval on the ratio after / before, and the verdict that follows from it."""

import math
from functools import cache
from typing import NamedTuple

from ..report.comparison import Remark, Verdict, remark


class Interval(NamedTuple):
    ratio: float
    low: float
    high: float


@cache
def _quantile(freedom: float, tail: float) -> float:
    from scipy.special import stdtrit  # It is slow to import, and most tables need no interval.

    return -float(stdtrit(freedom, tail))


def student_margin(error: float, freedom: float, tail: float) -> float:
    """The distance that chance exceeds on one side with probability `tail`."""
    return error * _quantile(freedom, tail)


def around(log_ratio: float, error: float, freedom: float, tails: tuple[float, float]) -> Interval:
    """Student's interval, with these chances that the truth lies below it and above it."""
    below, above = (student_margin(error, freedom, tail) for tail in tails)
    ends = (log_ratio, log_ratio - below, log_ratio + above)
    return Interval(*(math.exp(max(-700, min(end, 700))) for end in ends))


def verdict_of(interval: Interval, threshold: float) -> tuple[Verdict, Remark]:
    if interval.low > 1 + threshold:
        return "slower", remark("slower", least=interval.low - 1, threshold=threshold)
    if interval.high < 1 / (1 + threshold):
        return "faster", remark("faster", least=1 / interval.high)
    if interval.high < 1 + threshold:
        return "same", remark("same", threshold=threshold)
    return "inconclusive", remark("includes_threshold", threshold=threshold)
