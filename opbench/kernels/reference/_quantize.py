"""q = clamp(rne(x * (1 / scale)) + zero_point), with the product in float32."""

from typing import Any

import numpy as np

from .._arguments import Array, QType, qtype_of, qtype_stored_as, to_numpy
from .._quantized import Quantized, QuantizedLike, as_quantized
from ._checks import channel_qparams, checked_axis, float32_input, tensor_qparams

__all__ = ["dequantize", "quantize_per_channel", "quantize_per_tensor"]


def quantize_per_tensor(x: Any, scale: float, zero_point: int, dtype: object) -> Quantized:
    qtype = qtype_of(dtype)
    x = float32_input(x)
    scale, zero_point = tensor_qparams(scale, zero_point, qtype)
    return Quantized(to_levels(x, reciprocal(scale), zero_point, qtype), scale, zero_point)


def quantize_per_channel(
    x: Any, scales: Any, zero_points: Any, axis: int, dtype: object
) -> Quantized:
    qtype = qtype_of(dtype)
    x = float32_input(x)
    axis = checked_axis(axis, x.ndim)
    scales, zero_points = channel_qparams(scales, zero_points, x.shape[axis], qtype)
    multipliers = 1 / along(axis, x.ndim, scales).astype(np.float32)
    values = to_levels(x, multipliers, along(axis, x.ndim, zero_points), qtype)
    return Quantized(values, scales, zero_points, axis)


def dequantize(q: QuantizedLike) -> Array:
    q = as_quantized(q)
    values = to_numpy(q.values)
    qtype = qtype_stored_as(values)
    if q.axis is None:
        scale, zero_point = map(np.array, tensor_qparams(q.scale, q.zero_point, qtype))
    else:
        axis = checked_axis(q.axis, values.ndim)
        per_channel = channel_qparams(q.scale, q.zero_point, values.shape[axis], qtype)
        scale, zero_point = (along(axis, values.ndim, each) for each in per_channel)
    x = np.empty_like(values, np.float32)
    with np.errstate(all="ignore"):
        x[...] = (values.astype(np.int64) - zero_point).astype(np.float32) * scale.astype(
            np.float32
        )
    return x


def reciprocal(scale: float) -> np.float32:
    """NumPy 1 widens a float32 scalar that meets a Python number, so both operands are typed."""
    return np.float32(1) / np.float32(scale)


def along(axis: int, rank: int, per_channel: Array) -> Array:
    return per_channel.reshape([-1 if dimension == axis else 1 for dimension in range(rank)])


def to_levels(x: Array, multiplier: Any, zero_point: Any, qtype: QType) -> Array:
    """clamp(rne(x * multiplier) + zero_point) in x's layout. NaN gives the zero point."""
    with np.errstate(all="ignore"):
        steps = np.rint(x * multiplier).astype(np.float64)
    values = np.empty_like(x, dtype=qtype.storage)
    values[...] = np.clip(np.where(np.isnan(steps), 0, steps) + zero_point, qtype.min, qtype.max)
    return values
