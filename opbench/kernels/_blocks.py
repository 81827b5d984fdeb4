"""Between floats and the block formats."""

import math
from typing import Any

import numpy as np

from ._arguments import FLOAT_TYPES, NARROW_FLOATS, Array, is_tensor, restored
from ._block_formats import FORMATS, Blocks, Plan, plan_dequantizing, plan_quantizing
from ._runtime import native

__all__ = ["dequantize_blocks", "quantize_blocks"]


def quantize_blocks(
    x: Any,
    format: str,
    block: int | None = None,
    *,
    scaling: str = "floor",
    tensor_scale: Any = None,
    packed: bool = False,
) -> Blocks:
    """Gives each block along the last axis a scale of its own. A tensor gives tensors.

    `scaling` is for the MX formats, `tensor_scale` for nvfp4, and `packed` for int4 and uint4.
    """
    floats, plan = plan_quantizing(x, format, block, scaling, tensor_scale, packed)
    values = _empty(plan.value_shape, plan.value_type)
    scales = _empty(plan.scale_shape, plan.scale_type)
    chosen = _empty(plan.scale_shape, "int32") if plan.format.is_asymmetric else None
    _convert(native.quantize_blocks, plan, _in_c_order(floats), values, scales, chosen)
    if plan.format.is_integer and chosen is None:
        chosen = np.zeros(plan.scale_shape, np.int32)
    return plan.result(values, scales, chosen, is_tensor(x))


def dequantize_blocks(blocks: Blocks, dtype: object = "float32") -> Any:
    """The floats that `blocks` stand for, as float32, bfloat16 or float16."""
    values, scales, zero_points, plan = plan_dequantizing(blocks, dtype)
    floats = _empty(plan.shape, plan.float_type)
    zero_points = None if zero_points is None else _in_c_order(zero_points)
    _convert(
        native.dequantize_blocks,
        plan,
        floats,
        _in_c_order(values),
        _in_c_order(scales),
        zero_points,
    )
    return restored(floats, plan.float_type, is_tensor(blocks.values))


def _empty(shape: tuple[int, ...], name: str) -> Array:
    dtype = np.dtype(NARROW_FLOATS.get(name, name))
    memory: Array = native.empty_bytes(math.prod(shape) * dtype.itemsize)
    return memory.view(dtype).reshape(shape)


def _in_c_order(array: Array) -> Array:
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])


def _convert(
    kernel: Any, plan: Plan, floats: Array, values: Array, scales: Array, zero_points: Array | None
) -> None:
    if plan.block == 1:  # The loops take two values at a time, so each value is doubled.
        doubled = [np.repeat(each, 2, -1) for each in (floats, values)]
        wide = plan._replace(shape=doubled[0].shape, block=2)
        _convert(kernel, wide, doubled[0], doubled[1], scales, zero_points)
        out, written = (
            (values, doubled[1]) if kernel is native.quantize_blocks else (floats, doubled[0])
        )
        out[...] = written[..., ::2]
        return
    scale_code = FLOAT_TYPES.index(plan.scale_type) if plan.scale_type in FLOAT_TYPES else 0
    kernel(
        *(FORMATS.index(plan.format), plan.blocks, plan.block, plan.packed, plan.rounds_up),
        *(plan.tensor_scale or 1.0, floats, FLOAT_TYPES.index(plan.float_type)),
        *(values, scales, scale_code, zero_points),
    )
