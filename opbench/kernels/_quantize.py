"""Between floats and quantized values."""

from typing import Any

from ._arguments import Array, qtype_of
from ._quantized import Quantized, QuantizedLike
from ._runtime import native

__all__ = ["dequantize", "quantize_per_channel", "quantize_per_tensor"]


def quantize_per_tensor(x: Any, scale: float, zero_point: int, dtype: object) -> Quantized:
    """Quantize the floats `x` to quint8, qint8 or qint32."""
    return native.quantize_per_tensor(x, scale, zero_point, qtype_of(dtype).code)


def quantize_per_channel(
    x: Any, scales: Any, zero_points: Any, axis: int, dtype: object
) -> Quantized:
    """Quantize the floats `x` with one scale and zero point for each index along `axis`."""
    return native.quantize_per_channel(x, scales, zero_points, axis, qtype_of(dtype).code)


def dequantize(q: QuantizedLike) -> Array:
    """The float32 values that `q` stands for, per tensor or per channel."""
    return native.dequantize(q)
