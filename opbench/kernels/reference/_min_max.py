"""Observers that keep the extremes of the finite values."""

from typing import Any, TypeVar

import numpy as np

from .._arguments import Array, Scheme
from .._observer_state import ChannelState, RangeState
from ._checks import checked_axis, observable
from ._qparams import qparams_for

__all__ = ["MinMaxObserver", "PerChannelMinMaxObserver"]

Batch = TypeVar("Batch")


class MinMaxObserver(RangeState):
    def __call__(self, x: Batch) -> Batch:
        self._range = _widened(self._range, observable(x).reshape(-1))
        return x

    def calculate_qparams(self) -> tuple[float, int]:
        return _qparams(self._range, self._scheme)


class PerChannelMinMaxObserver(ChannelState):
    def __call__(self, x: Batch) -> Batch:
        values = observable(x)
        channels = np.moveaxis(values, checked_axis(self._axis, values.ndim), 0)
        if values.size == 0:
            return x
        ranges = self._ranges.reshape(-1, 2)
        if len(ranges) == 0:
            ranges = np.array([[np.inf, -np.inf]] * len(channels), np.float32)
        if len(ranges) != len(channels):
            raise ValueError(
                f"the batch has {len(channels)} channels, but earlier ones had {len(ranges)}"
            )
        self._ranges = _widened(ranges, channels.reshape(len(channels), -1)).ravel()
        return x

    def calculate_qparams(self) -> tuple[Array, Array]:
        chosen = [_qparams(each, self._scheme) for each in self._ranges.reshape(-1, 2)]
        scales, zero_points = zip(*chosen or [(1.0, 0)], strict=True)
        return np.array(scales, np.float64), np.array(zero_points, np.int64)


def _widened(ranges: Array, rows: Array) -> Array:
    is_finite = np.isfinite(rows)
    lo = np.minimum(ranges[..., 0], rows.min(-1, where=is_finite, initial=np.inf))
    hi = np.maximum(ranges[..., 1], rows.max(-1, where=is_finite, initial=-np.inf))
    widened: Array = np.stack([lo, hi], -1) + np.float32(0)  # which turns -0 into 0
    return widened


def _qparams(extremes: Array, scheme: Scheme) -> tuple[float, int]:
    def in_precision(real: Any) -> tuple[float, int] | None:
        return qparams_for(real(extremes[0]), real(extremes[1]), scheme)

    return in_precision(np.float32) or in_precision(np.float64) or (1.0, 0)
