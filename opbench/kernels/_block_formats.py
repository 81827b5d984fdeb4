"""The block formats, and the checks that the kernels and their reference share."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._arguments import FLOAT_TYPES, Array, name_of, require_floats, restored, stored


class Format(NamedTuple):
    name: str
    block: int | None  # The default length of a block. None is a whole row.
    values: str
    scales: str | None  # None is the input's type.
    bits: int

    @property
    def is_integer(self) -> bool:
        return self.scales is None

    @property
    def is_asymmetric(self) -> bool:
        return self.name.startswith("uint")


# The order is that of the C++ enum.
FORMATS = (
    Format("int8", None, "int8", None, 8),
    Format("int4", 32, "int8", None, 4),
    Format("uint8", None, "uint8", None, 8),
    Format("uint4", 32, "uint8", None, 4),
    Format("fp8_e4m3", None, "float8_e4m3fn", "float32", 8),
    Format("fp8_e5m2", None, "float8_e5m2", "float32", 8),
    Format("mxfp8", 32, "float8_e4m3fn", "float8_e8m0fnu", 8),
    Format("mxfp4", 32, "uint8", "float8_e8m0fnu", 4),
    Format("nvfp4", 16, "uint8", "float8_e4m3fn", 4),
)


@dataclass(frozen=True, eq=False)
class Blocks(Sequence[Any]):
    """Quantized blocks. It unpacks as `values, scales, zero_points`.

    Without a `format`, the dtypes decide it. Only the integer formats have zero points.
    """

    values: Any
    scales: Any
    zero_points: Any = None
    format: str | None = None
    packed: bool = False
    tensor_scale: float | None = None

    def __len__(self) -> int:
        return 3

    def __getitem__(self, index: Any) -> Any:
        return (self.values, self.scales, self.zero_points)[index]


class Plan(NamedTuple):
    """One call's arguments, checked."""

    format: Format
    shape: tuple[int, ...]  # This is the floats' shape.
    block: int
    packed: bool
    float_type: str
    scale_type: str
    tensor_scale: float | None
    rounds_up: bool = False

    @property
    def value_type(self) -> str:
        return "uint8" if self.packed else self.format.values

    @property
    def value_shape(self) -> tuple[int, ...]:
        return *self.shape[:-1], self.shape[-1] // (2 if self.packed else 1)

    @property
    def scale_shape(self) -> tuple[int, ...]:
        return *self.shape[:-1], self.shape[-1] // self.block

    @property
    def blocks(self) -> int:
        return math.prod(self.scale_shape)

    def result(
        self, values: Array, scales: Array, zero_points: Array | None, as_tensors: bool
    ) -> Blocks:
        return Blocks(
            restored(values, self.value_type, as_tensors),
            restored(scales, self.scale_type, as_tensors),
            None if zero_points is None else restored(zero_points, "int32", as_tensors),
            self.format.name,
            self.packed,
            self.tensor_scale,
        )


def plan_quantizing(
    x: Any, name: str, block: int | None, scaling: str, tensor_scale: Any, packed: bool
) -> tuple[Array, Plan]:
    """Returns the stored floats too."""
    floats, float_type = stored(x)
    require_floats(float_type)
    format = _format_named(name)
    if floats.ndim == 0:
        raise ValueError("blocks lie along the last axis, so the input needs at least one")
    length = floats.shape[-1]
    block = (format.block or max(length, 1)) if block is None else operator.index(block)
    if block < 1 or length % block:
        raise ValueError(
            f"blocks of {block} do not divide the last axis, which has {length} values"
        )
    if scaling not in ("floor", "rceil"):
        raise ValueError(f"scaling must be 'floor' or 'rceil', not {scaling!r}")
    if scaling == "rceil" and not name.startswith("mx"):
        raise ValueError(f"scaling='rceil' is for mxfp8 and mxfp4, not {name}")
    packed = _is_packed(format, packed)
    _require_whole_bytes(packed, block)
    return floats, Plan(
        *(format, floats.shape, block, packed, float_type, format.scales or float_type),
        tensor_scale=_checked_tensor_scale(format, tensor_scale),
        rounds_up=scaling == "rceil",
    )


def plan_dequantizing(given: Any, dtype: object) -> tuple[Array, Array, Array | None, Plan]:
    """Returns the stored values, scales and zero points too."""
    if not isinstance(given, Blocks):
        raise TypeError(f"expected Blocks, not {type(given).__name__}")
    if (float_type := name_of(dtype)) not in FLOAT_TYPES:
        raise ValueError(f"dtype must be float32, bfloat16 or float16, not {dtype!r}")
    (values, value_type), (scales, scale_type) = stored(given.values), stored(given.scales)
    if given.packed and not given.format:
        raise ValueError("packed values need a format, since their dtype does not tell their sign")
    for format in [_format_named(given.format)] if given.format else FORMATS:
        scale_types = [format.scales] if format.scales in _BYTE_SCALES else FLOAT_TYPES
        if value_type == ("uint8" if given.packed else format.values) and scale_type in scale_types:
            break
    else:
        wanted = given.format or "any format"
        raise TypeError(f"{value_type} values with {scale_type} scales do not fit {wanted}")
    packed = _is_packed(format, given.packed)
    shape = (*values.shape[:-1], values.shape[-1] * (2 if packed else 1)) if values.ndim else ()
    if scales.shape == shape[:-1]:  # Torchao drops the last axis where a block is a row.
        scales = scales[..., None]
    in_a_row = scales.shape[-1] if scales.ndim == len(shape) and shape else -1
    block = max(shape[-1] // in_a_row, 1) if in_a_row > 0 else 2
    if not shape or scales.shape[:-1] != shape[:-1] or in_a_row * block != shape[-1]:
        raise ValueError(f"scales of shape {scales.shape} do not fit floats of shape {shape}")
    _require_whole_bytes(packed, block)
    tensor_scale = _checked_tensor_scale(format, given.tensor_scale)
    plan = Plan(format, shape, block, packed, float_type, scale_type, tensor_scale)
    return values, scales, _checked_zero_points(given.zero_points, plan), plan


_BYTE_SCALES = ("float8_e8m0fnu", "float8_e4m3fn")


def _format_named(name: str) -> Format:
    for format in FORMATS:
        if format.name == name:
            return format
    names = ", ".join(format.name for format in FORMATS)
    raise ValueError(f"format must be one of {names}; not {name!r}")


def _is_packed(format: Format, is_asked: bool) -> bool:
    if is_asked and format.bits != 4:
        raise ValueError(f"only 4-bit values can be packed, and {format.name} has 8")
    return format.bits == 4 and (bool(is_asked) or not format.is_integer)


def _require_whole_bytes(packed: bool, block: int) -> None:
    if packed and block % 2:
        raise ValueError(f"two values share a byte, so a block must be even, not {block}")


def _checked_tensor_scale(format: Format, given: Any) -> float | None:
    if given is None:
        return None
    if format.name != "nvfp4":
        raise ValueError(f"tensor_scale is for nvfp4, not {format.name}")
    if isinstance(given, str | bytes):
        raise TypeError(f"tensor_scale must be a number, not {given!r}")
    if not 2.0**-128 < float(given) <= float(np.finfo(np.float32).max):
        raise ValueError(
            "tensor_scale and its reciprocal must be finite and positive in float32, "
            f"not {float(given):.10g}"
        )
    return float(np.float32(float(given)))


def _checked_zero_points(given: Any, plan: Plan) -> Array | None:
    if given is None:
        if plan.format.is_asymmetric:
            raise ValueError(f"{plan.format.name} needs zero points")
        return None
    if not plan.format.is_integer:
        raise ValueError(f"{plan.format.name} has no zero points")
    points, name = stored(given)
    if not name.startswith(("int", "uint")):
        raise TypeError(f"zero points must be integers, not {name}")
    if points.shape not in (plan.scale_shape, plan.shape[:-1]) or points.size != plan.blocks:
        raise ValueError(
            f"zero points of shape {points.shape} do not fit scales of shape {plan.scale_shape}"
        )
    return points.astype(np.int32, copy=False)
