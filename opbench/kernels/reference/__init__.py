"""The kernels in plain NumPy and Python: the definition that the optimized ones must match."""

from .._quantized import Quantized
from ._elementwise import add, add_scalar, hardswish, mul, mul_scalar, relu6, sigmoid
from ._histogram import HistogramObserver
from ._min_max import MinMaxObserver, PerChannelMinMaxObserver
from ._pool import adaptive_avg_pool2d
from ._quantize import dequantize, quantize_per_channel, quantize_per_tensor

__all__ = [
    "HistogramObserver",
    "MinMaxObserver",
    "PerChannelMinMaxObserver",
    "Quantized",
    "adaptive_avg_pool2d",
    "add",
    "add_scalar",
    "dequantize",
    "hardswish",
    "mul",
    "mul_scalar",
    "quantize_per_channel",
    "quantize_per_tensor",
    "relu6",
    "sigmoid",
]
