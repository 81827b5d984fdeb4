"""Vectorized quantization kernels. `reference` has the same functions in plain NumPy."""

import importlib
from typing import TYPE_CHECKING

from . import reference
from ._observers import HistogramObserver, MinMaxObserver, PerChannelMinMaxObserver
from ._operators import (
    adaptive_avg_pool2d,
    add,
    add_scalar,
    hardswish,
    mul,
    mul_scalar,
    relu6,
    sigmoid,
)
from ._quantize import dequantize, quantize_per_channel, quantize_per_tensor
from ._quantized import Quantized
from ._runtime import set_num_threads, supported_isas, use_isa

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
    "reference",
    "relu6",
    "set_num_threads",
    "sigmoid",
    "supported_isas",
    "use_isa",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "ao":  # it imports torch, which nothing else here does
            return importlib.import_module(".ao", __name__)
        raise AttributeError(f"module 'opbench.kernels' has no attribute {name!r}")
