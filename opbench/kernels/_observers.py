"""Observers watch float tensors and choose a scale and zero point for them."""

from typing import TypeVar

from ._observer_state import HistogramState
from ._runtime import native

Batch = TypeVar("Batch")


class HistogramObserver(HistogramState):
    """Chooses the range with the least quantization error, which may leave out outliers."""

    def __call__(self, x: Batch) -> Batch:
        native.observe_histogram(x, self._range, self._counts)
        return x

    def calculate_qparams(self) -> tuple[float, int]:
        qparams: tuple[float, int] = native.histogram_qparams(
            self._range, self._counts, *self._scheme
        )
        return qparams
