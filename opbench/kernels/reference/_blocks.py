"""The block formats, step by step as docs/numerics.md has them. Each row here is one block."""

from typing import Any

import numpy as np

from .._arguments import NARROW_FLOATS, Array, is_tensor, numpy_dtype, restored
from .._block_checks import plan_dequantizing, plan_quantizing
from .._block_formats import Block, Blocks, Parts, Plan

__all__ = ["dequantize_blocks", "quantize_blocks"]

_ONE = np.float32(1)
_LARGEST = {"float8_e4m3fn": 448, "float8_e5m2": 57344, "float4_e2m1fn": 6}
_FP4, _FP8_NAN = "float4_e2m1fn", 0x7F


def quantize_blocks(
    x: Any,
    format: str,
    block: Block = None,
    *,
    scaling: str = "floor",
    tensor_scale: Any = None,
    packed: bool = False,
    scale_dtype: object = None,
    scales: Any = None,
    zero_points: Any = None,
) -> Blocks:
    (floats, scales, points), plan = plan_quantizing(
        x, format, block, scaling, tensor_scale, packed, scale_dtype, scales, zero_points
    )
    with np.errstate(all="ignore"):
        rows = _as_rows(widened(floats, plan.float_type), plan)
        own = None if scales is None else widened(scales, plan.scale_type).reshape(-1, 1)
        if plan.format.family == "integer":
            codes, chosen, points = _to_integers(rows, own, points, plan)
            points = points.reshape(plan.scale_shape)
        else:
            encode = {"fp8": _to_fp8, "mx": _to_mx, "nvfp4": _to_nvfp4}[plan.format.family]
            codes, chosen = encode(rows, np.abs(rows).max(1, keepdims=True), own, plan)
    values = _from_rows(codes, plan)
    if plan.packed:
        values = values.view(np.uint8)[..., ::2] & 15 | values.view(np.uint8)[..., 1::2] << 4
    scales = chosen.reshape(plan.scale_shape) if scales is None else scales
    return plan.result(Parts(values, scales, points), is_tensor(x))


def dequantize_blocks(blocks: Blocks, dtype: object = "float32") -> Any:
    (values, scales, zero_points), plan = plan_dequantizing(blocks, dtype)
    codes = _as_rows(np.stack([values & 15, values >> 4], -1) if plan.packed else values, plan)
    with np.errstate(all="ignore"):
        if plan.format.family != "integer":
            steps = widened(codes, _element_of(plan))
        else:
            levels = codes.astype(np.int32)
            if plan.packed and not plan.format.is_asymmetric:
                levels = (levels ^ 8) - 8
            if zero_points is not None:
                levels -= zero_points.reshape(-1, 1)
            steps = levels.astype(np.float32)
        factors = widened(scales, plan.scale_type).reshape(-1, 1) * _tensor_scales(plan)
        floats = narrowed(steps * factors, plan.float_type)
    return restored(_from_rows(floats, plan), plan.float_type, is_tensor(blocks.values))


def _as_rows(x: Array, plan: Plan) -> Array:
    *bands, across = plan.scale_shape
    tiled = x.reshape(*bands, plan.height, across, plan.length)
    return tiled.swapaxes(-2, -3).reshape(-1, plan.height * plan.length)


def _from_rows(rows: Array, plan: Plan) -> Array:
    tiled = rows.reshape(*plan.scale_shape, plan.height, plan.length)
    return tiled.swapaxes(-2, -3).reshape(plan.shape)


def _tensor_scales(plan: Plan) -> Array:
    overall = np.asarray(1 if plan.tensor_scale is None else plan.tensor_scale, np.float32)
    return np.broadcast_to(overall, plan.scale_shape).reshape(-1, 1)


def _to_integers(x: Array, scale: Any, zero_point: Any, plan: Plan) -> tuple[Array, Array, Array]:
    def rounded(values: Array, name: str = plan.float_type) -> Array:
        return narrowed(values, name).astype(np.float32)

    levels, least = np.float32(2**plan.format.bits - 1), np.float32(plan.least_scale)
    lowest = 0 if plan.format.is_asymmetric else -(2 ** (plan.format.bits - 1))
    above, below = (side.max(1, keepdims=True, initial=0) for side in (x, -x))
    if scale is None and plan.format.is_asymmetric:
        scale = np.maximum(rounded(rounded(above + below) / levels), least)
        zero_point = np.clip(np.rint(rounded(below / scale)), 0, levels)
    elif scale is None:
        scale = np.maximum(rounded(np.maximum(above, below) / (levels / 2)), least)
    scale = rounded(scale, plan.scale_type)
    zero_point = np.zeros_like(scale) if zero_point is None else zero_point.reshape(-1, 1)
    product = x * rounded(_ONE / scale, plan.scale_type)
    steps = np.rint(rounded(product) if plan.scale_type == plan.float_type else product)
    values = np.clip(np.nan_to_num(steps) + zero_point, lowest, lowest + levels)
    return (
        np.where(np.isfinite(scale), values, 0).astype(plan.format.values),
        narrowed(scale, plan.scale_type),
        np.where(np.isfinite(scale), zero_point, 0).astype(np.int32),
    )


def _to_fp8(x: Array, size: Array, scale: Any, plan: Plan) -> tuple[Array, Array]:
    element = _element_of(plan)
    if scale is None:
        scale = narrowed(size / np.float32(_LARGEST[element]), plan.float_type).astype(np.float32)
    codes = _encoded(x / scale, element, np.where(scale == 0, 0, _FP8_NAN))
    return codes, narrowed(scale, "float32")


def _to_mx(x: Array, size: Array, scale: Any, plan: Plan) -> tuple[Array, Array]:
    element = _element_of(plan)
    largest = _LARGEST[element]
    if plan.rounds_up:
        logarithm = np.log2((size / np.float32(largest)).astype(np.float64)).astype(np.float32)
        exponent = np.clip(np.ceil(logarithm), -127, 127).astype(np.float64)
        factor = np.where(exponent == -127, 1, np.exp2(-exponent))
    else:
        biased = (size.view(np.int32) >> 23) - (largest.bit_length() - 1)
        exponent = np.maximum(biased, 0) - 127.0
        factor = np.where(np.isnan(size), 0, np.exp2(-np.maximum(exponent, -126)))
    factor = factor.astype(np.float32) if scale is None else _ONE / scale
    codes = _encoded(x * factor, element, 0 if element == _FP4 else _FP8_NAN)
    return codes, np.where(np.isnan(size), 255, exponent + 127).astype(np.uint8)


def _to_nvfp4(x: Array, size: Array, scale: Any, plan: Plan) -> tuple[Array, Array]:
    overall = np.where(_tensor_scales(plan) == 0, _ONE, _tensor_scales(plan))
    wanted = np.maximum(size / np.float32(_LARGEST[_FP4]) / overall, np.float32(2**-6))
    code = _encoded(wanted, plan.scale_type, _FP8_NAN)
    scale = widened(code, plan.scale_type) if scale is None else scale
    return _encoded(x * (_ONE / overall / scale), _FP4, 0), code


def _element_of(plan: Plan) -> str:
    return _FP4 if plan.format.bits == 4 else plan.format.values


def _encoded(x: Array, element: str, code_of_nan: Any) -> Array:
    limit = np.float32(_LARGEST[element])
    codes = np.clip(x, -limit, limit).astype(numpy_dtype(element)).view(np.uint8)
    return np.where(np.isnan(x), code_of_nan, codes).astype(np.uint8)


def widened(array: Array, name: str) -> Array:
    return (array.view(numpy_dtype(name)) if name in NARROW_FLOATS else array).astype(np.float32)


def narrowed(x: Array, name: str) -> Array:
    """Every NaN becomes the same one."""
    return np.where(np.isnan(x), np.float32("nan"), x).astype(numpy_dtype(name))
