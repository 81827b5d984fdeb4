"""Vectorized quantization kernels. `reference` has the same functions in plain NumPy."""

from . import reference
from ._observers import HistogramObserver
from ._quantize import quantize_per_channel
from ._quantized import Quantized
from ._runtime import set_num_threads, supported_isas, use_isa

__all__ = [
    "HistogramObserver",
    "Quantized",
    "quantize_per_channel",
    "reference",
    "set_num_threads",
    "supported_isas",
    "use_isa",
]
