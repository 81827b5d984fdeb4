"""Operators on per-tensor quint8 and qint8 values. Each also takes a quantized torch tensor."""

from ._arguments import OutputSize, pooled_size
from ._quantized import Quantized, QuantizedLike
from ._runtime import native

__all__ = [
    "adaptive_avg_pool2d",
    "add",
    "add_scalar",
    "hardswish",
    "mul",
    "mul_scalar",
    "relu6",
    "sigmoid",
]


def add_scalar(q: QuantizedLike, c: float) -> Quantized:
    """Adds `c` by moving the zero point, and requantizes only if that leaves its range."""
    return native.add_scalar(q, c)


def mul_scalar(q: QuantizedLike, c: float) -> Quantized:
    """Multiplies by `c` through the scale."""
    return native.mul_scalar(q, c)


def relu6(q: QuantizedLike) -> Quantized:
    return native.relu6(q)


def sigmoid(q: QuantizedLike) -> Quantized:
    """The result has scale 1/256 and the lowest zero point."""
    return native.sigmoid(q)


def hardswish(q: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """`mul_scalar(mul(q, relu6(add_scalar(q, 3)), scale, zero_point), 1 / 6)` in one pass."""
    return native.hardswish(q, scale, zero_point)


def add(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """Broadcasts as NumPy does."""
    return native.add(a, b, scale, zero_point)


def mul(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """Broadcasts as NumPy does."""
    return native.mul(a, b, scale, zero_point)


def adaptive_avg_pool2d(q: QuantizedLike, output_size: OutputSize) -> Quantized:
    """Averages the last two of three or four axes down, or up, to `output_size`."""
    q = q if type(q) is Quantized else native.as_quantized(q)
    return native.adaptive_avg_pool2d(q, *pooled_size(q.values, output_size))
