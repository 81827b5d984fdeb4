"""Construction and state, which the reference and optimized observers have in common."""

import operator

import numpy as np

from ._arguments import Array, scheme_of

MOST_BINS = 2**20


class RangeState:
    def __init__(self, dtype: object, qscheme: object, reduce_range: bool) -> None:
        self._scheme = scheme_of(dtype, qscheme, reduce_range, "per_tensor")
        self._range = np.array([np.inf, -np.inf], np.float32)

    @property
    def min_val(self) -> float:
        """The lowest finite value observed, or inf."""
        return float(self._range[0])

    @property
    def max_val(self) -> float:
        """The highest finite value observed, or -inf."""
        return float(self._range[1])


class HistogramState(RangeState):
    def __init__(
        self,
        bins: int = 2048,
        dtype: object = "quint8",
        qscheme: object = "per_tensor_affine",
        reduce_range: bool = False,
    ) -> None:
        super().__init__(dtype, qscheme, reduce_range)
        if not 1 <= operator.index(bins) <= MOST_BINS:
            raise ValueError(f"bins must be from 1 to {MOST_BINS}, not {bins}")
        self._counts = np.zeros(bins, np.float64)

    @property
    def histogram(self) -> Array:
        """A copy of the counts, in equal bins from `min_val` to `max_val`."""
        return self._counts.copy()
