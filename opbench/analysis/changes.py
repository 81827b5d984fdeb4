"""Finds steps and drifts in one case's nightly times.

ruptures proposes breaks in the logarithms. Now and then a night is far too slow, so a break is
kept and placed by a likelihood with heavy tails. Stairs that a ramp explains better are a drift.
"""

import math
from itertools import groupby, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..report.history import NIGHTS_TO_JUDGE

Floats = NDArray[np.float64]

_LEAST_NIGHTS = NIGHTS_TO_JUDGE // 2  # at one level
_LEAST_RAMP = 7  # It is the distance from the first of eight nights to the last.
_LEAST_NOISE = 0.004
_FREEDOM = 4  # of the noise's Student distribution
_CLIP = 2.0  # noises from the running median
_PROPOSING_PENALTY = 1.5
_EVIDENCE, _EVIDENCE_PER_LOG_NIGHT = 1.0, 2.8  # the log likelihood that a break must add
_PRICE_OF_A_RAMP = 1.5  # over a step: it has two ends to choose
_MOST_RAMP_ENDS = 20
_MOST_STAIRS = 12
_LEAST_CASES = 8  # to tell the machine's noise from their own
_STEEP = 0.6
_WORTH_REMOVING = 0.85


class Found(NamedTuple):
    kind: Literal["step", "drift"]
    last_before: int
    first_after: int
    before_us: float
    after_us: float

    @property
    def log_ratio(self) -> float:
        return math.log(self.after_us / self.before_us)


def find_changes_together(times: Floats, threshold: float) -> list[list[Found]]:
    """For the cases of one machine: a row of times each, NaN on the nights that it lacks.

    Much of a night's noise is the machine's, and strikes every case. That part is taken out of what
    a first search left unexplained, so a change that the whole suite shares is not lost with it.
    """
    present = ~np.isnan(times)
    if len(times) >= _LEAST_CASES:
        residuals = np.full(times.shape, np.nan)
        for row, has in enumerate(present):
            residuals[row, has] = _unexplained(times[row, has])
        is_crowded = present.sum(0) >= _LEAST_CASES
        shared = np.nanmedian(np.where(is_crowded, residuals, 0), 0)
        if np.nansum(abs(residuals - shared)) < _WORTH_REMOVING * np.nansum(abs(residuals)):
            times = times / np.exp(shared)
    return [find_changes(row[has], threshold) for row, has in zip(times, present, strict=True)]


def find_changes(us: Floats, threshold: float) -> list[Found]:
    if len(us) < NIGHTS_TO_JUDGE:
        return []
    series = _Series(np.log(us))
    found = series.explain(series.confirmed(series.proposed()))
    least = math.log1p(threshold)

    def direction_if_small(change: Found) -> object:
        return change if abs(change.log_ratio) >= least else change.log_ratio > 0

    joined = (_joined(list(run)) for _, run in groupby(found, direction_if_small))
    return [each for each in joined if abs(each.log_ratio) >= least]


def _joined(run: list[Found]) -> Found:
    """Changes in one direction that are each too small to name add up to a drift."""
    first, last = run[0], run[-1]
    return (
        first
        if len(run) == 1
        else Found("drift", first.last_before, last.first_after, first.before_us, last.after_us)
    )


def _unexplained(us: Floats) -> Floats:
    found, x = find_changes(us, 0), np.log(us)
    if not found:
        return x - np.median(x) if len(x) else x
    nights = [night for each in found for night in (each.last_before, each.first_after)]
    levels = np.log([us for each in found for us in (each.before_us, each.after_us)])
    residuals: Floats = x - np.interp(np.arange(len(x)), nights, levels)
    return residuals


def _spread_of(gaps: Floats) -> float:
    sizes = np.sort(np.abs(gaps))
    return max(float(sizes[: max(len(sizes) * 4 // 5, 1)].mean()) / 0.79, _LEAST_NOISE)


class _Series:
    def __init__(self, x: Floats) -> None:
        self._x = x
        # It comes from the differences of neighbours, which a step or a slow drift hardly moves.
        gaps = np.diff(x)
        self._noise = _spread_of(gaps)
        # A steep drift is in every difference, and would pass for noise.
        if (about_the_drift := _spread_of(gaps - np.median(gaps))) < _STEEP * self._noise:
            self._noise = about_the_drift
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 2, "symmetric"), 5)
        middle, reach = np.median(windows, axis=1), _CLIP * self._noise
        self._clipped = np.clip(x, middle - reach, middle + reach)
        # A short series says little about its own noise.
        self._needed = (_EVIDENCE + _EVIDENCE_PER_LOG_NIGHT * math.log(len(x))) * (1 + 4 / len(x))

    def proposed(self) -> list[int]:
        import ruptures

        scaled = (self._clipped - self._clipped.mean()) / self._noise
        search = ruptures.KernelCPD("linear", min_size=_LEAST_NIGHTS).fit(scaled)
        return [0, *map(int, search.predict(pen=_PROPOSING_PENALTY * math.log(len(scaled))))]

    def confirmed(self, edges: list[int]) -> list[int]:
        """Drops the weakest break until all are sure. `edges` has both ends of the series too."""
        gains = [self._gain(*edges[i : i + 3]) for i in range(len(edges) - 2)]
        while gains and min(gains) < self._needed:
            weakest = gains.index(min(gains))
            del edges[weakest + 1], gains[weakest]
            for i in {weakest - 1, weakest} & set(range(len(gains))):
                edges[i + 1] = self._placed(*edges[i : i + 3])
            for i in set(range(weakest - 2, weakest + 2)) & set(range(len(gains))):
                gains[i] = self._gain(*edges[i : i + 3])
        for i in range(len(gains)):
            edges[i + 1] = self._placed(*edges[i : i + 3])
        return edges

    def explain(self, edges: list[int]) -> list[Found]:
        """Each break as a step, except for runs of them that are better seen as a drift."""
        if len(edges) < 3:
            return []
        levels = [self._level(*span) for span in pairwise(edges)]
        losses = [self._flat_loss(*span) for span in pairwise(edges)]
        rises = np.diff(levels) > 0
        best: tuple[float, int, int, Found] | None = None
        for first in range(len(rises)):
            for last in range(first, min(len(rises), first + _MOST_STAIRS)):
                if rises[last] != rises[first]:
                    break
                ramp_loss, drift = self._ramp(edges[first], edges[last + 2])
                stairs_loss = sum(losses[first : last + 2]) + (last - first) * self._needed / 2
                lead = stairs_loss - ramp_loss - _PRICE_OF_A_RAMP
                if drift and lead > (best[0] if best else 0):
                    best = lead, first, last, drift
        if best is None:
            steps = zip(edges[1:-1], pairwise(np.exp(levels).tolist()), strict=True)
            return [Found("step", edge - 1, edge, *times) for edge, times in steps]
        _, first, last, drift = best
        # The steps on either side start from the drift's own ends.
        before = [*edges[: first + 1], max(drift.last_before + 1, edges[first] + _LEAST_NIGHTS)]
        after = [min(drift.first_after, edges[last + 2] - _LEAST_NIGHTS), *edges[last + 2 :]]
        return [*self.explain(before), drift, *self.explain(after)]

    def _loss(self, residuals: Any) -> Any:
        return (_FREEDOM + 1) / 2 * np.log1p((residuals / self._noise) ** 2 / _FREEDOM)

    def _level(self, start: int, end: int) -> float:
        """The mean of the middle half."""
        ordered = np.sort(self._x[start:end])
        return float(ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4].mean())

    def _flat_loss(self, start: int, end: int) -> float:
        return float(self._loss(self._x[start:end] - self._level(start, end)).sum())

    def _gain(self, start: int, edge: int, end: int) -> float:
        return (
            self._flat_loss(start, end) - self._flat_loss(start, edge) - self._flat_loss(edge, end)
        )

    def _placed(self, start: int, edge: int, end: int) -> int:
        x = self._x[start:end]
        regret = np.cumsum(
            self._loss(x - self._level(start, edge)) - self._loss(x - self._level(edge, end))
        )
        allowed = regret[_LEAST_NIGHTS - 1 : len(x) - _LEAST_NIGHTS]
        return start + _LEAST_NIGHTS + int(allowed.argmin())

    def _ramp(self, start: int, end: int) -> tuple[float, Found | None]:
        """The best fit that is flat, then climbs or falls evenly, and then is flat again."""
        nights = np.arange(start, end)
        ends = np.unique(np.linspace(start, end - 1, _MOST_RAMP_ENDS).round())
        spans = np.array([(a, b) for a in ends for b in ends if b - a >= _LEAST_RAMP])
        if not len(spans):
            return math.inf, None
        shapes = np.clip((nights - spans[:, :1]) / (spans[:, 1:] - spans[:, :1]), 0, 1)
        centred, y = shapes - shapes.mean(1, keepdims=True), self._clipped[start:end]
        heights = centred @ y / (centred**2).sum(1)
        fits = y.mean() + heights[:, None] * centred
        losses = self._loss(self._x[start:end] - fits).sum(1)
        best = int(losses.argmin())
        first, last = map(int, spans[best])
        return float(losses[best]), Found(
            "drift", first, last, *np.exp(fits[best, [0, -1]]).tolist()
        )
