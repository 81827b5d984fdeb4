"""The block formats, step by step as docs/numerics.md has them. Each row here is one block."""

from typing import Any

import numpy as np

from .._arguments import NARROW_FLOATS, Array, is_tensor, numpy_dtype, restored
from .._block_formats import Blocks, Plan, plan_dequantizing, plan_quantizing

__all__ = ["dequantize_blocks", "quantize_blocks"]

_ONE = np.float32(1)
_LARGEST = {"float8_e4m3fn": 448, "float8_e5m2": 57344, "float4_e2m1fn": 6}
_FP4, _FP8_NAN = "float4_e2m1fn", 0x7F


def quantize_blocks(
    x: Any,
    format: str,
    block: int | None = None,
    *,
    scaling: str = "floor",
    tensor_scale: Any = None,
    packed: bool = False,
) -> Blocks:
    floats, plan = plan_quantizing(x, format, block, scaling, tensor_scale, packed)
    zero_points = None
    with np.errstate(all="ignore"):
        rows = _widened(floats, plan.float_type).reshape(-1, plan.block)
        if plan.format.is_integer:
            codes, scales, zero_points = _to_integers(rows, plan)
            zero_points = zero_points.reshape(plan.scale_shape)
        else:
            choose = {"fp": _to_fp8, "mx": _to_mx, "nv": _to_nvfp4}[format[:2]]
            codes, scales = choose(rows, np.abs(rows).max(1, keepdims=True), plan)
    if plan.packed:
        codes = codes.view(np.uint8)[:, ::2] & 15 | codes.view(np.uint8)[:, 1::2] << 4
    values = codes.reshape(plan.value_shape)
    return plan.result(values, scales.reshape(plan.scale_shape), zero_points, is_tensor(x))


def dequantize_blocks(blocks: Blocks, dtype: object = "float32") -> Any:
    values, scales, zero_points, plan = plan_dequantizing(blocks, dtype)
    if plan.packed:
        values = np.stack([values & 15, values >> 4], -1)
    codes = values.reshape(-1, plan.block)
    with np.errstate(all="ignore"):
        if not plan.format.is_integer:
            steps = _widened(codes, _element_of(plan))
        else:
            levels = codes.astype(np.int32)
            if plan.packed and not plan.format.is_asymmetric:
                levels = (levels ^ 8) - 8
            if zero_points is not None:
                levels -= zero_points.reshape(-1, 1)
            steps = levels.astype(np.float32)
        factors = _widened(scales, plan.scale_type) * np.float32(plan.tensor_scale or 1)
        floats = _narrowed(steps * factors.reshape(-1, 1), plan.float_type)
    return restored(floats.reshape(plan.shape), plan.float_type, is_tensor(blocks.values))


def _to_integers(x: Array, plan: Plan) -> tuple[Array, Array, Array]:
    def rounded(values: Array) -> Array:
        return _narrowed(values, plan.float_type).astype(np.float32)

    levels = np.float32(2**plan.format.bits - 1)
    least_normal = np.float32(2.0**-14 if plan.float_type == "float16" else 2.0**-126)
    above, below = (side.max(1, keepdims=True, initial=0) for side in (x, -x))
    if plan.format.is_asymmetric:
        scale = np.maximum(rounded(rounded(above + below) / levels), least_normal)
        lowest, zero_point = 0, np.clip(np.rint(rounded(below / scale)), 0, levels)
    else:
        scale = np.maximum(rounded(np.maximum(above, below) / (levels / 2)), least_normal)
        lowest, zero_point = -(2 ** (plan.format.bits - 1)), np.zeros_like(scale)
    steps = np.rint(rounded(x * rounded(_ONE / scale)))
    values = np.clip(steps + zero_point, lowest, lowest + levels)
    return (
        np.where(np.isfinite(scale), values, 0).astype(plan.format.values),
        _narrowed(scale, plan.float_type),
        np.where(np.isfinite(scale), zero_point, 0).astype(np.int32),
    )


def _to_fp8(x: Array, size: Array, plan: Plan) -> tuple[Array, Array]:
    element = _element_of(plan)
    scale = _narrowed(size / np.float32(_LARGEST[element]), plan.float_type).astype(np.float32)
    codes = _encoded(x / scale, element, np.where(scale == 0, 0, _FP8_NAN))
    return codes, _narrowed(scale, "float32")


def _to_mx(x: Array, size: Array, plan: Plan) -> tuple[Array, Array]:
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
    codes = _encoded(x * factor.astype(np.float32), element, 0 if element == _FP4 else _FP8_NAN)
    return codes, np.where(np.isnan(size), 255, exponent + 127).astype(np.uint8)


def _to_nvfp4(x: Array, size: Array, plan: Plan) -> tuple[Array, Array]:
    tensor_scale = np.float32(plan.tensor_scale or 1)
    wanted = np.maximum(size / np.float32(_LARGEST[_FP4]) / tensor_scale, np.float32(2**-6))
    scale = _encoded(wanted, plan.scale_type, _FP8_NAN)
    return _encoded(x * (_ONE / tensor_scale / _widened(scale, plan.scale_type)), _FP4, 0), scale


def _element_of(plan: Plan) -> str:
    return _FP4 if plan.format.bits == 4 else plan.format.values


def _encoded(x: Array, element: str, code_of_nan: Any) -> Array:
    limit = np.float32(_LARGEST[element])
    codes = np.clip(x, -limit, limit).astype(numpy_dtype(element)).view(np.uint8)
    return np.where(np.isnan(x), code_of_nan, codes).astype(np.uint8)


def _widened(array: Array, name: str) -> Array:
    return (array.view(numpy_dtype(name)) if name in NARROW_FLOATS else array).astype(np.float32)


def _narrowed(x: Array, name: str) -> Array:
    """Every NaN becomes the same one."""
    return np.where(np.isnan(x), np.float32("nan"), x).astype(numpy_dtype(name))
