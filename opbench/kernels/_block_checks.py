"""From a call's arguments to its plan: the checks that the kernels and their reference share."""

import functools
import math
from operator import index
from typing import Any

import numpy as np

from ._arguments import (
    FLOAT_TYPES,
    Array,
    name_of,
    output_type,
    quick_name_of,
    require_floats,
    restored,
    stored,
)
from ._block_formats import FORMATS, Block, Blocks, Format, Parts, Plan, incomplete_alone

_LARGEST_E4M3, _LARGEST_FLOAT32 = 0x7E, float(np.finfo(np.float32).max)


def plan_quantizing(
    x: Any,
    name: str,
    block: Block,
    scaling: str,
    tensor_scale: Any,
    packed: bool,
    scale_dtype: object,
    scales: Any,
    zero_points: Any,
) -> tuple[Parts, Plan]:
    floats, float_type = stored(x)
    is_usual = scales is None and (block is None or type(block) is int)
    planner: Any = _remembered_plan if is_usual else plan_for_shape
    plan = planner(floats.shape, x.dtype, name, block, scaling, packed, scale_dtype, scales)
    if tensor_scale is not None:
        plan, zeros = _with_tensor_scale(plan, tensor_scale)
        if zeros is not None and (restored(floats, float_type, False)[zeros] != 0).any():
            raise ValueError("tensor_scale must be finite and positive; 0 is only for all zeros")
    if scales is not None:
        scales = _checked_own_scales(scales, plan)
        zero_points = _checked_zero_points(zero_points, plan, must_be_levels=True)
    elif zero_points is not None:
        raise ValueError("zero_points need the scales that they were chosen with")
    return Parts(floats, scales, zero_points), plan


def plan_for_shape(
    shape: tuple[int, ...],
    dtype: object,
    name: str,
    block: Block,
    scaling: str,
    packed: bool,
    scale_dtype: object,
    scales: Any,
) -> Plan:
    """The checks that read no values, and so also serve a tensor that has none."""
    require_floats(float_type := quick_name_of(dtype))
    format = format_named(name)
    packed = is_packed(format, packed)
    height, length = _checked_block(format.block if block is None else block, shape, packed)
    if scaling not in ("floor", "rceil"):
        raise ValueError(f"scaling must be 'floor' or 'rceil', not {scaling!r}")
    if scaling == "rceil" and format.family != "mx":
        raise ValueError(f"scaling='rceil' is for mxfp8 and mxfp4, not {name}")
    allowed = [format.scales] if format.scales else [float_type, *FLOAT_TYPES]
    if scales is not None and not format.has_byte_scales:
        require_floats(given_type := name_of(getattr(scales, "dtype", type(scales))), "scales")
        allowed = [given_type]
    scale_type = allowed[0] if scale_dtype is None else name_of(scale_dtype)
    if scale_type not in allowed:
        wanted = " or ".join(dict.fromkeys(allowed))
        raise ValueError(f"scale_dtype must be {wanted} here, not {scale_dtype!r}")
    if scale_dtype is not None and scale_type == "float32":
        least = 2.0**-23
    else:
        least = 2.0**-14 if "float16" in (float_type, scale_type) else 2.0**-126
    types = (float_type, scale_type)
    return Plan(format, shape, height, length, packed, *types, least, scaling == "rceil")


# Planning takes longer than a small kernel does.
_remembered_plan = functools.lru_cache(maxsize=64, typed=True)(plan_for_shape)


def plan_dequantizing(given: Any, dtype: object) -> tuple[Parts, Plan]:
    if not isinstance(given, Blocks):
        raise TypeError(f"expected Blocks, not {type(given).__name__}")
    (values, value_type), (scales, scale_type) = stored(given.values), stored(given.scales)
    format, packed = format_of(given, value_type, scale_type)
    shape = (*values.shape[:-1], values.shape[-1] * (2 if packed else 1)) if values.ndim else ()
    block = _inferred_block(format, shape, scales.shape) if given.block is None else given.block
    height, length = _checked_block(block, shape, packed)
    scale_type = format.scales if format.scales and format.has_byte_scales else scale_type
    plan = Plan(format, shape, height, length, packed, output_type(dtype), scale_type)
    if given.tensor_scale is not None:
        plan, _ = _with_tensor_scale(plan, given.tensor_scale)
    scales = _one_for_each_block(scales, plan, "scales")
    if incomplete_alone.get(id(given.values)) is given.values and not plan.needs_more_than_parts:
        raise ValueError(
            "these values are packed or have a tensor_scale, which their three parts do not say; "
            "pass the Blocks that quantize_blocks returned, or all of its fields"
        )
    is_bare = given.format is None and given.tensor_scale is None
    if is_bare and format.family == "nvfp4" and scales.max(initial=0) == _LARGEST_E4M3:
        raise ValueError(
            "a scale of 448 shows that these blocks were made with a tensor_scale; "
            "pass it, or pass format='nvfp4' if they have none"
        )
    if format.bits == 4 and not packed:  # Bytes of another kind show among the first few.
        _require_levels(values.flat[:16].tolist(), format, "values that are not packed")
    return Parts(values, scales, _checked_zero_points(given.zero_points, plan)), plan


def format_named(name: str) -> Format:
    for format in FORMATS:
        if format.name == name:
            return format
    names = ", ".join(format.name for format in FORMATS)
    raise ValueError(f"format must be one of {names}; not {name!r}")


def format_of(given: Blocks, value_type: str, scale_type: str) -> tuple[Format, bool]:
    """Returns whether the values are packed too."""
    if given.packed and not given.format:
        raise ValueError("packed values need a format, since their dtype does not tell their sign")
    for format in [format_named(given.format)] if given.format else FORMATS:
        # Checkpoints often keep scales of one byte as uint8, which only a name can explain.
        byte_types = [format.scales, "uint8" if given.format else None]
        scales_fit = scale_type in (byte_types if format.has_byte_scales else FLOAT_TYPES)
        if scales_fit and value_type == ("uint8" if given.packed else format.values):
            return format, is_packed(format, given.packed)
    wanted = given.format or "any format"
    raise TypeError(f"{value_type} values with {scale_type} scales do not fit {wanted}")


def is_packed(format: Format, is_asked: bool) -> bool:
    if is_asked and format.bits != 4:
        raise ValueError(f"only 4-bit values can be packed, and {format.name} has 8")
    return format.bits == 4 and (bool(is_asked) or format.family != "integer")


def _checked_block(block: Any, shape: tuple[int, ...], packed: bool) -> tuple[int, int]:
    if not shape:
        raise ValueError("blocks lie along the last axis, so the input needs at least one")
    if not isinstance(block, tuple | list):
        height, length = 1, (shape[-1] or 1) if block is None else index(block)
    elif len(block) == 2 <= len(shape):
        height, length = index(block[0]), index(block[1])
        if height < 1 or shape[-2] % height:
            raise ValueError(f"blocks of {height} rows do not divide the {shape[-2]} rows")
    else:
        raise ValueError(f"block must be a length, or a matrix's (rows, columns), not {block}")
    if length < 1 or shape[-1] % length:
        raise ValueError(
            f"blocks of {length} do not divide the last axis, which has {shape[-1]} values"
        )
    if packed and length % 2 and shape[-1]:
        raise ValueError(f"two values share a byte, so a block must be even, not {length}")
    return height, length


def _inferred_block(format: Format, shape: tuple[int, ...], scales: tuple[int, ...]) -> Block:
    """A part of a row, or a square. Any other shape more likely comes from a mistake."""
    if format.has_byte_scales and format.block and len(shape) > 1:
        swizzled = (math.ceil(shape[-2] / 128) * 32, math.ceil(shape[-1] / format.block / 4) * 16)
        if scales[-2:] == swizzled and all(swizzled):
            raise ValueError(
                f"scales of shape {scales} are swizzled; undo that with torchao's from_blocked, "
                "or pass a block if they are not"
            )
    if scales == shape[:-1] or shape[-1:] == (0,):
        return None
    if len(scales) == len(shape) and scales[-1] and shape[-1] % scales[-1] == 0:
        length = shape[-1] // scales[-1]
        if scales[:-1] == shape[:-1]:
            return length
        if length > 1 and scales[-2] * length == shape[-2]:
            return length, length
    raise ValueError(f"scales of shape {scales} do not fit floats of shape {shape}")


def _one_for_each_block(array: Array, plan: Plan, name: str) -> Array:
    if array.shape == (shape := plan.scale_shape):
        return array
    # Torchao drops the last axis where a block is a row.
    if array.shape != shape[:-1] or array.size != math.prod(shape):
        raise ValueError(f"{name} of shape {array.shape} do not fit blocks of shape {shape}")
    return array.reshape(shape)


def _with_tensor_scale(plan: Plan, given: Any) -> tuple[Plan, Array | None]:
    """Returns which matrices have a scale of 0 too, if any has."""
    if plan.format.family != "nvfp4":
        raise ValueError(f"tensor_scale is for nvfp4, not {plan.format.name}")
    if isinstance(given, str | bytes):
        raise TypeError(f"tensor_scale must be a number, not {given!r}")
    scales = np.array(given.tolist() if hasattr(given, "tolist") else given, np.float64)
    for scale in (numbers := scales.ravel().tolist()):
        if scale != 0 and not 2.0**-128 < scale <= _LARGEST_FLOAT32:
            rule = "tensor_scale and its reciprocal must be finite and positive in float32"
            raise ValueError(f"{rule}, not {scale:.10g}")
    matrices = plan.shape[:-2] if len(numbers) != 1 else ()
    if len(numbers) != 1 and scales.shape not in (matrices, wanted := (*matrices, 1, 1)):
        raise ValueError(
            f"tensor_scale must be one number, or of shape {wanted}, not {scales.shape}"
        )
    narrow = scales.astype(np.float32)
    kept = narrow.reshape(*matrices, 1, 1) if matrices else narrow.item()
    return Plan(*plan[:-1], kept), (scales == 0).reshape(matrices) if 0 in numbers else None


def _checked_own_scales(given: Any, plan: Plan) -> Array:
    """Returns a copy, which the result keeps."""
    scales, name = stored(given)
    if name != plan.scale_type and not (plan.format.has_byte_scales and name == "uint8"):
        raise TypeError(f"the scales of {plan.format.name} must be {plan.scale_type}, not {name}")
    scales = _one_for_each_block(scales, plan, "scales")
    scales = scales.astype(scales.dtype.newbyteorder("="), order="C")
    wide = restored(scales, plan.scale_type, False).astype(np.float32)
    usable = np.isfinite(wide) & ~np.signbit(wide)
    if plan.format.family != "fp8":  # Fp8 divides by its scale, and gives 0 to a block of zeros.
        usable &= wide > (2.0**-16 if name == "float16" else 2.0**-128)
    if not usable.all():
        raise ValueError(
            f"a scale and its reciprocal must be finite and positive in {plan.scale_type}, "
            f"not {wide[~usable][0]:.10g}"
        )
    return scales


def _checked_zero_points(given: Any, plan: Plan, must_be_levels: bool = False) -> Array | None:
    if given is None:
        if plan.format.is_asymmetric:
            raise ValueError(f"{plan.format.name} needs zero points")
        return None
    if plan.format.family != "integer":
        raise ValueError(f"{plan.format.name} has no zero points")
    points, name = stored(given)
    if not name.startswith(("int", "uint")):
        raise TypeError(f"zero points must be integers, not {name}")
    if must_be_levels:
        _require_levels([points.min(initial=0), points.max(initial=0)], plan.format, "zero points")
    return _one_for_each_block(points, plan, "zero points").astype(np.int32, copy=must_be_levels)


def _require_levels(levels: list[Any], format: Format, name: str) -> None:
    lowest = 0 if format.is_asymmetric else -(2 ** (format.bits - 1))
    highest = lowest + 2**format.bits - 1
    if levels and not lowest <= int(min(levels)) <= int(max(levels)) <= highest:
        raise ValueError(f"{format.name}'s {name} must be from {lowest} to {highest}")
