"""The extension's block kernels, for eager calls and for the operators alike."""

from typing import Any

import numpy as np

from ._arguments import FLOAT_TYPES, Array, is_tensor, restored
from ._block_checks import plan_dequantizing, plan_quantizing
from ._block_formats import Blocks, Parts, Plan
from ._gguf_types import NOT_FINITE, checked_bytes, checked_floats
from ._runtime import empty, in_c_order, native


def quantize_gguf_now(x: Any, name: str, importance: Any) -> Any:
    floats, float_type, shape, importance = checked_floats(x, name, importance)
    data, code = empty(shape, "uint8"), FLOAT_TYPES.index(float_type)
    if not native.quantize_gguf(name, floats.size, code, in_c_order(floats), data, importance):
        raise ValueError(NOT_FINITE)
    return restored(data, "uint8", is_tensor(x))


def dequantize_gguf_now(data: Any, name: str, float_type: str) -> Any:
    array, shape = checked_bytes(data, name)
    floats, code = empty(shape, float_type), FLOAT_TYPES.index(float_type)
    native.dequantize_gguf(name, floats.size, code, floats, in_c_order(array), None)
    return restored(floats, float_type, is_tensor(data))


def quantize_now(x: Any, *arguments: Any) -> Blocks:
    (floats, scales, points), plan = plan_quantizing(x, *arguments)
    has_scales, shape = scales is not None, plan.scale_shape
    if not has_scales:
        scales = empty(shape, plan.scale_type)
        points = empty(shape, "int32") if plan.format.is_asymmetric else None
    parts = Parts(empty(plan.value_shape, plan.value_type), scales, points)
    _convert(native.quantize_blocks, plan, in_c_order(floats), parts, has_scales)
    if plan.format.family == "integer" and points is None:
        parts = Parts(parts.data, scales, np.zeros(shape, np.int32))
    return plan.result(parts, is_tensor(x))


def dequantize_now(blocks: Blocks, dtype: object) -> Any:
    parts, plan = plan_dequantizing(blocks, dtype)
    floats = empty(plan.shape, plan.float_type)
    _convert(native.dequantize_blocks, plan, floats, parts, True)
    return restored(floats, plan.float_type, is_tensor(blocks.values))


def _convert(kernel: Any, plan: Plan, floats: Array, parts: Parts, has_scales: bool) -> None:
    if isinstance(plan.tensor_scale, np.ndarray):
        for at in np.ndindex(plan.shape[:-2]):
            one = plan._replace(shape=plan.shape[-2:], tensor_scale=plan.tensor_scale[at].item())
            matrix = Parts(parts.data[at], parts.scales[at], None)
            _convert(kernel, one, floats[at], matrix, has_scales)
    elif plan.length == 1:  # The loops take two values at a time, so each value is doubled.
        wide_floats, wide_values = (np.repeat(each, 2, -1) for each in (floats, parts.data))
        wide = plan._replace(shape=wide_floats.shape, length=2)
        _convert(kernel, wide, wide_floats, parts._replace(data=wide_values), has_scales)
        if kernel is native.quantize_blocks:
            parts.data[...] = wide_values[..., ::2]
        else:
            floats[...] = wide_floats[..., ::2]
    else:
        scale_code = FLOAT_TYPES.index(plan.scale_type) if plan.scale_type in FLOAT_TYPES else 0
        # Zeros come out the same under any tensor scale, so quantizing takes 1 in place of 0.
        overall = 1 if plan.tensor_scale is None else plan.tensor_scale
        overall = (overall or 1) if kernel is native.quantize_blocks else overall
        kernel(
            *(plan.format.name, parts.scales.size, plan.length, plan.height),
            *(parts.scales.shape[-1], plan.packed, plan.rounds_up, has_scales, plan.least_scale),
            *(FLOAT_TYPES.index(plan.float_type), scale_code, overall, floats),
            *(in_c_order(parts.data), in_c_order(parts.scales)),
            None if parts.zero_points is None else in_c_order(parts.zero_points),
        )
