"""(clamp(rne(x * (1 / scale)) + zero_point) - zero_point) * scale, all in float32."""

from typing import Any

import numpy as np

from .._arguments import Array, QType, checked_levels, to_numpy
from .._fake_quantize import run_fake_quantize
from ._checks import channel_qparams, checked_axis, float32_input, tensor_qparams
from ._quantize import along

__all__ = ["fake_quantize"]


def fake_quantize(
    x: Any, scale: Any, zero_point: Any, quant_min: int, quant_max: int, axis: int | None = None
) -> Any:
    arguments = (scale, zero_point, *checked_levels(quant_min, quant_max), axis)
    return run_fake_quantize(forward, masked, x, arguments)


def forward(
    x: Any, scale: Any, zero_point: Any, low: int, high: int, axis: int | None, wants_mask: bool
) -> tuple[Array, Array]:
    wide, levels = float32_input(x), QType("", 0, np.int32, low, high)
    if axis is None:
        qparams = [np.array(each) for each in tensor_qparams(scale, zero_point, levels)]
    else:
        axis = checked_axis(axis, wide.ndim)
        per_channel = channel_qparams(scale, zero_point, wide.shape[axis], levels)
        qparams = [along(axis, wide.ndim, each) for each in per_channel]
    scale, zero_point = (each.astype(np.float32) for each in qparams)
    out = np.empty_like(wide, to_numpy(x).dtype.newbyteorder("="))
    mask = np.empty_like(wide, np.uint8)
    with np.errstate(all="ignore"):
        level = np.rint(wide * (np.float32(1) / scale)) + zero_point
        clamped = np.fmin(np.fmax(level, np.float32(low)), np.float32(high))
        out[...], mask[...] = (clamped - zero_point) * scale, clamped == level
    return out, mask


def masked(gradient: Any, mask: Any) -> Array:
    out = np.empty_like(to_numpy(gradient))
    with np.errstate(all="ignore"):
        out[...] = float32_input(gradient) * to_numpy(mask)
    return out
