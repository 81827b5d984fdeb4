"""Stored reports, compared by their best samples.

Separate runs meet different noise. Noise only ever adds time, so the best sample is the one
statistic that repeats. How far each side's processes disagree on it gives the interval.
"""

import math
from collections.abc import Sequence
from itertools import chain

from ..report.model import ProcessSamples
from .intervals import Interval, around

# One run cannot see the drift between runs, so the truth lies outside more often than this.
NOMINAL_TAILS = (0.025, 0.025)
# The processes of one run share its clock speed, so their agreement understates the error.
_LEAST_ERROR = 0.01


def estimate(
    before: Sequence[ProcessSamples], after: Sequence[ProcessSamples]
) -> tuple[float, float, Interval] | None:
    """The two best times and the interval on their ratio, or None for too little data."""
    sides = [[each.us for each in side if each.us and min(each.us) > 0] for side in (before, after)]
    processes = min(map(len, sides))
    if processes < 2:
        return None
    # More samples or more processes would find a lower best, so both sides get the fewer.
    samples = min(sum(map(len, side)) // len(side) for side in sides)
    before_us, after_us = (expected_best(list(chain(*side)), processes * samples) for side in sides)

    bests = [[min(times[:: max(1, len(times) // samples)]) for times in side] for side in sides]
    freedom = sum(map(len, bests)) - 2
    variance = sum(_squared_deviations(list(map(math.log, side))) for side in bests) / freedom
    error = max(math.sqrt(variance * sum(1 / len(side) for side in bests)), _LEAST_ERROR)
    log_ratio = math.log(after_us) - math.log(before_us)
    return before_us, after_us, around(log_ratio, error, freedom, NOMINAL_TAILS)


def expected_best(times: Sequence[float], draws: int) -> float:
    """The mean of the least value, over all ways to draw that many from `times`."""
    count = len(times)
    if draws >= count:
        return min(times)
    total, chance = 0.0, draws / count  # that the least drawn is the one at this rank
    for rank, time in enumerate(sorted(times)[: count - draws + 1]):
        total += chance * time
        chance *= (count - draws - rank) / max(count - 1 - rank, 1)
    return total


def _squared_deviations(values: list[float]) -> float:
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values)
