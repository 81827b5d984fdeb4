"""The kernels in plain NumPy and Python: the definition that the optimized ones must match."""

from .._quantized import Quantized
from ._histogram import HistogramObserver
from ._quantize import quantize_per_channel

__all__ = ["HistogramObserver", "Quantized", "quantize_per_channel"]
