"""Operators on per-tensor quint8 and qint8 values. Each also takes a quantized torch tensor."""

from ._arguments import OutputSize, pooled_size
from ._quantized import Quantized, QuantizedLike, per_tensor_parts
from ._runtime import native


def add_scalar(q: QuantizedLike, c: float) -> Quantized:
    """Adds `c` by moving the zero point, and requantizes only if that leaves its range."""
    return Quantized(*native.add_scalar(*per_tensor_parts(q), c))


def mul_scalar(q: QuantizedLike, c: float) -> Quantized:
    """Multiplies by `c` through the scale."""
    return Quantized(*native.mul_scalar(*per_tensor_parts(q), c))


def relu6(q: QuantizedLike) -> Quantized:
    return Quantized(*native.relu6(*per_tensor_parts(q)))


def sigmoid(q: QuantizedLike) -> Quantized:
    """The result has scale 1/256 and the lowest zero point."""
    return Quantized(*native.sigmoid(*per_tensor_parts(q)))


def hardswish(q: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """`mul_scalar(mul(q, relu6(add_scalar(q, 3)), scale, zero_point), 1 / 6)` in one pass."""
    return Quantized(*native.hardswish(*per_tensor_parts(q), scale, zero_point))


def add(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """Broadcasts as NumPy does."""
    return Quantized(*native.add(*per_tensor_parts(a), *per_tensor_parts(b), scale, zero_point))


def mul(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    """Broadcasts as NumPy does."""
    return Quantized(*native.mul(*per_tensor_parts(a), *per_tensor_parts(b), scale, zero_point))


def adaptive_avg_pool2d(q: QuantizedLike, output_size: OutputSize) -> Quantized:
    """Averages the last two of three or four axes down, or up, to `output_size`."""
    values, scale, zero_point = per_tensor_parts(q)
    height, width = pooled_size(values, output_size)
    return Quantized(*native.adaptive_avg_pool2d(values, scale, zero_point, height, width))
