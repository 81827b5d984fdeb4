"""q = clamp(rne(x * (1 / scale)) + zero_point), with the product in float32."""

from typing import Any

import numpy as np

from .._arguments import Array, QType, qtype_of
from .._quantized import Quantized
from ._checks import channel_qparams, checked_axis, float32_input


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


def along(axis: int, rank: int, per_channel: Array) -> Array:
    return per_channel.reshape([-1 if dimension == axis else 1 for dimension in range(rank)])


def to_levels(x: Array, multiplier: Any, zero_point: Any, qtype: QType) -> Array:
    """clamp(rne(x * multiplier) + zero_point) in x's layout. NaN gives the zero point."""
    with np.errstate(all="ignore"):
        steps = np.rint(x * multiplier).astype(np.float64)
    values = np.empty_like(x, dtype=qtype.storage)
    values[...] = np.clip(np.where(np.isnan(steps), 0, steps) + zero_point, qtype.min, qtype.max)
    return values
