"""Observers watch float tensors and choose a scale and zero point for them."""

from typing import TypeVar

from ._arguments import Array
from ._observer_state import ChannelState, HistogramState, RangeState
from ._runtime import native

__all__ = ["HistogramObserver", "MinMaxObserver", "PerChannelMinMaxObserver"]

Batch = TypeVar("Batch")


class HistogramObserver(HistogramState):
    """Chooses the range with the least quantization error, which may leave out outliers."""

    def __call__(self, x: Batch) -> Batch:
        native.observe_histogram(x, self._range, self._counts)
        return x

    def calculate_qparams(self) -> tuple[float, int]:
        qparams: tuple[float, int] = native.histogram_qparams(
            self._range, self._counts, *self._scheme, self._approximate
        )
        return qparams


class MinMaxObserver(RangeState):
    """Chooses the range of all the finite values."""

    def __call__(self, x: Batch) -> Batch:
        native.observe_range(x, self._range)
        return x

    def calculate_qparams(self) -> tuple[float, int]:
        qparams: tuple[float, int] = native.range_qparams(self._range, *self._scheme)
        return qparams


class PerChannelMinMaxObserver(ChannelState):
    """Chooses the range of all the finite values, for each index along `ch_axis`."""

    def __call__(self, x: Batch) -> Batch:
        native.observe_channels(x, self._axis, self)
        return x

    def calculate_qparams(self) -> tuple[Array, Array]:
        qparams: tuple[Array, Array] = native.channel_qparams(self._ranges, *self._scheme)
        return qparams
