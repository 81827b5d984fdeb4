"""The block formats, their parts, and the plan of one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ._arguments import Array, restored


class Format(NamedTuple):
    name: str
    family: str  # Formats of one family choose their scales alike.
    block: int | None  # The default length of a block. None is a whole row.
    values: str
    scales: str | None  # None is the input's type.
    bits: int
    is_asymmetric: bool = False

    @property
    def has_byte_scales(self) -> bool:
        return self.family in ("mx", "nvfp4")


FORMATS = (
    Format("int8", "integer", None, "int8", None, 8),
    Format("int4", "integer", 32, "int8", None, 4),
    Format("uint8", "integer", None, "uint8", None, 8, is_asymmetric=True),
    Format("uint4", "integer", 32, "uint8", None, 4, is_asymmetric=True),
    Format("fp8_e4m3", "fp8", None, "float8_e4m3fn", "float32", 8),
    Format("fp8_e5m2", "fp8", None, "float8_e5m2", "float32", 8),
    Format("mxfp8", "mx", 32, "float8_e4m3fn", "float8_e8m0fnu", 8),
    Format("mxfp4", "mx", 32, "uint8", "float8_e8m0fnu", 4),
    Format("nvfp4", "nvfp4", 16, "uint8", "float8_e4m3fn", 4),
)

Block = int | Sequence[int] | None

# The values of results whose three parts alone stand for other numbers, by their id.
incomplete_alone: WeakValueDictionary[int, Any] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Blocks(Sequence[Any]):
    """Quantized blocks. It unpacks as `values, scales, zero_points`.

    Without a `format`, the dtypes decide it, and without a `block`, the shapes do. Only the integer
    formats have zero points.
    """

    values: Any
    scales: Any
    zero_points: Any = None
    format: str | None = None
    packed: bool = False
    tensor_scale: Any = None
    block: Block = None

    def __len__(self) -> int:
        return 3

    def __getitem__(self, index: Any) -> Any:
        return (self.values, self.scales, self.zero_points)[index]


class Parts(NamedTuple):
    """One call's stored arrays. Quantizing gets scales and zero points only from its caller."""

    data: Array  # Floats to quantize, or values to dequantize.
    scales: Any
    zero_points: Any


class Plan(NamedTuple):
    """One call's arguments, checked."""

    format: Format
    shape: tuple[int, ...]  # The floats' shape.
    height: int
    length: int
    packed: bool
    float_type: str
    scale_type: str
    least_scale: float = 0.0
    rounds_up: bool = False
    tensor_scale: Any = None  # A float, or an array that broadcasts over the matrices.

    @property
    def value_type(self) -> str:
        return "uint8" if self.packed else self.format.values

    @property
    def value_shape(self) -> tuple[int, ...]:
        return *self.shape[:-1], self.shape[-1] // (2 if self.packed else 1)

    @property
    def scale_shape(self) -> tuple[int, ...]:
        if self.height > 1:
            return *self.shape[:-2], self.shape[-2] // self.height, self.shape[-1] // self.length
        return *self.shape[:-1], self.shape[-1] // self.length

    @property
    def needs_more_than_parts(self) -> bool:
        return self.tensor_scale is not None or (self.packed and self.format.family == "integer")

    def result(self, parts: Parts, as_tensors: bool) -> Blocks:
        values = restored(parts.data, self.value_type, as_tensors)
        if self.needs_more_than_parts:
            incomplete_alone[id(values)] = values
        points, overall = parts.zero_points, self.tensor_scale
        block = self.length if self.format.has_byte_scales else None
        return Blocks(
            values,
            restored(parts.scales, self.scale_type, as_tensors),
            None if points is None else restored(points, "int32", as_tensors),
            self.format.name,
            self.packed,
            restored(overall, "float32", as_tensors) if hasattr(overall, "shape") else overall,
            (self.height, self.length) if self.height > 1 else block,
        )
