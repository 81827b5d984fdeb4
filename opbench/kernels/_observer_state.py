"""Construction and state, which the reference and optimized observers have in common."""

import copy
import operator
from typing import Any

import numpy as np

from ._arguments import Array, scheme_of

MOST_BINS = 2**20


class State:
    def __copy__(self) -> Any:
        """Never shares the arrays, which observing changes in place."""
        return copy.deepcopy(self)


class RangeState(State):
    def __init__(
        self,
        dtype: object = "quint8",
        qscheme: object = "per_tensor_affine",
        reduce_range: bool = False,
    ) -> None:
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
        *,
        approximate: bool = False,
    ) -> None:
        super().__init__(dtype, qscheme, reduce_range)
        self._approximate = bool(approximate)
        if not 1 <= operator.index(bins) <= MOST_BINS:
            raise ValueError(f"bins must be from 1 to {MOST_BINS}, not {bins}")
        self._counts = np.zeros(bins, np.float64)

    @property
    def histogram(self) -> Array:
        """A copy of the counts, in equal bins from `min_val` to `max_val`."""
        return self._counts.copy()


class ChannelState(State):
    def __init__(
        self,
        ch_axis: int = 0,
        dtype: object = "quint8",
        qscheme: object = "per_channel_affine",
        reduce_range: bool = False,
    ) -> None:
        self._axis = operator.index(ch_axis)
        self._scheme = scheme_of(dtype, qscheme, reduce_range, "per_channel")
        self._ranges: Array = np.zeros(0, np.float32)  # lo, hi, lo, hi, ...

    @property
    def min_val(self) -> Array:
        """Each channel's lowest finite value, or inf. Empty before the first batch."""
        return self._ranges[0::2].copy()

    @property
    def max_val(self) -> Array:
        """Each channel's highest finite value, or -inf. Empty before the first batch."""
        return self._ranges[1::2].copy()
