"""The histogram observer."""

from typing import Any, TypeVar

import numpy as np

from .._arguments import Array
from .._observer_state import HistogramState
from ._checks import observable
from ._qparams import qparams_for
from ._range_search import approximate_error, quantization_error, search_range

__all__ = ["HistogramObserver"]

Batch = TypeVar("Batch")

PARTS_PER_BIN = 16


class HistogramObserver(HistogramState):
    """Chooses the range with the least quantization error, which may leave out outliers."""

    def __call__(self, x: Batch) -> Batch:
        values = observable(x).ravel()
        values = values[np.isfinite(values)]
        if values.size == 0:
            return x
        bins = len(self._counts)
        old_lo, old_hi = self._range
        zero = np.float32(0)  # Adding it turns -0 into 0.
        lo, hi = min(old_lo, values.min() + zero), max(old_hi, values.max() + zero)
        if old_lo <= old_hi and (lo, hi) != (old_lo, old_hi):
            self._counts = _rebinned(self._counts, old_lo, old_hi, lo, hi)
        self._counts += np.bincount(_bins_of(values, lo, hi, bins), minlength=bins)
        self._range[:] = lo, hi
        return x

    def calculate_qparams(self) -> tuple[float, int]:
        if self.min_val > self.max_val:
            return 1.0, 0
        error_of = approximate_error if self._approximate else quantization_error
        first, last = search_range(self._counts.tolist(), error_of)

        def in_precision(real: Any) -> tuple[float, int] | None:
            lo, hi = self._range.astype(real)
            with np.errstate(all="ignore"):
                width = (hi - lo) / real(len(self._counts))
                ends = lo + width * real(first), lo + width * real(last + 1)
                return qparams_for(*ends, self._scheme)

        qparams = in_precision(np.float32) or in_precision(np.float64)
        assert qparams is not None
        return qparams


def _bins_of(values: Array, lo: Any, hi: Any, bins: int) -> Array:
    if lo == hi:
        return np.full(values.shape, bins // 2)
    with np.errstate(over="ignore", under="ignore"):
        if values.dtype == np.float64 or not np.isfinite((hi - lo) * np.float32(bins)):
            values, lo, hi = values.astype(np.float64), float(lo), float(hi)
        found: Array = np.minimum(((values - lo) * bins / (hi - lo)).astype(np.int64), bins - 1)
    return found


def _rebinned(counts: Array, old_lo: Any, old_hi: Any, lo: Any, hi: Any) -> Array:
    """Splits each old bin into equal parts and moves each part by its midpoint."""
    bins = len(counts)
    if old_lo == old_hi:
        point = _bins_of(np.array([old_lo]), lo, hi, bins)
        return np.bincount(point, weights=[counts.sum()], minlength=bins)
    parts = np.arange(bins * PARTS_PER_BIN)
    midpoints = float(old_lo) + (parts + 0.5) * ((float(old_hi) - float(old_lo)) / len(parts))
    # Parts that travel together are added as one, which fixes how the sums round.
    routes = parts // PARTS_PER_BIN * bins + _bins_of(midpoints, lo, hi, bins)
    routes, travelling = np.unique(routes, return_counts=True)
    sources, targets = np.divmod(routes, bins)
    moved = counts[sources] * (travelling / PARTS_PER_BIN)
    return np.bincount(targets, weights=moved, minlength=bins)
