"""Trims a histogram's ends, a quantile step at a time, while the quantization error falls."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

LEVELS = 256
QUANTILE_STEP = 1e-5

ErrorFunction = Callable[[Sequence[float], int, int], float]


def quantization_error(counts: Sequence[float], first: int, last: int) -> float:
    """The squared error, in bin units, of spreading the levels over bins first..last."""
    step = (last - first + 1) / LEVELS
    whole_level = step * step * step / 12

    def error_up_to(u: int) -> float:
        level = min(max(math.floor(u / step), 0), LEVELS - 1)
        offset = u - (level + 0.5) * step
        return level * whole_level + offset * offset * offset * (1 / 3)

    # Eight running sums, added in order, round exactly as the vector code does.
    sums = [0.0] * 8
    for i, count in enumerate(counts):
        sums[i % 8] += count * (error_up_to(i + 1 - first) - error_up_to(i - first))
    return list(accumulate(sums))[-1]


def approximate_error(counts: Sequence[float], first: int, last: int) -> float:
    """Takes the mass inside for evenly spread, and charges the rest its squared distance."""

    def trimmed(outermost_first: Sequence[float]) -> tuple[float, float]:
        mass = first_moment = second_moment = 0.0
        for i, count in enumerate(outermost_first):
            mass += count
            first_moment += count * (i + 0.5)
            second_moment += count * (i + 0.5) * (i + 0.5)
        cut = len(outermost_first)
        return mass, second_moment - 2 * cut * first_moment + cut * cut * mass

    (below, low_distance), (above, high_distance) = (
        trimmed(counts[:first]),
        trimmed(counts[:last:-1]),
    )
    step, total = (last - first + 1) / LEVELS, list(accumulate(counts))[-1]
    return step * step / 12 * (total - below - above) + (low_distance + high_distance)


def search_range(
    counts: Sequence[float], error_of: ErrorFunction = quantization_error
) -> tuple[int, int]:
    """The first and last bin to keep."""
    running = list(accumulate(counts))
    total = running[-1]
    # Quantiles are compared in float32, which is what makes the chosen bins match torch's.
    cumulative = np.array(running, np.float32).tolist()
    lower, upper, best = 0.0, 1.0, math.inf
    first, last = 0, len(counts) - 1
    while lower < upper and first < last:
        lower_mass = float(np.float32((lower + QUANTILE_STEP) * total))
        upper_mass = float(np.float32((upper - QUANTILE_STEP) * total))
        left, right = first, last
        while left < last and cumulative[left] < lower_mass:
            left += 1
        while right > first and cumulative[right] > upper_mass:
            right -= 1

        if left - first > last - right:
            proposal = (left, last)
            lower += QUANTILE_STEP
        else:
            proposal = (first, right)
            upper -= QUANTILE_STEP
        if proposal == (first, last):
            continue
        error = error_of(counts, *proposal)
        if error > best:
            break
        best, (first, last) = error, proposal
    return first, last
