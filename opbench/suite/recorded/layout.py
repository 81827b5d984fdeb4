"""What a suite's JSON holds. Workers lack pydantic, so they import this only to check types.

The JSON may be up to 128 MiB long, and a tensor may have up to 2^38 elements.

An array in the values file is named by the first 16 hex digits of the SHA-256 of its safetensors
dtype and its bytes. Integers are stored in the narrowest type that holds them, and complex, 8-bit
float and other rare dtypes as bytes.
"""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import NotRequired, TypedDict

from ..catalogue import Direction

OPERATOR_PATTERN = r"^\w+\.\w+\.\w+$"
DEVICE_PATTERN = r"^[a-z]{1,20}(:\d{1,4})?$"

_Size = Annotated[int, Field(ge=0, lt=2**63)]
_Line = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]


class Storage(TypedDict):
    """The memory that one or more of a call's tensors lie in."""

    dtype: Annotated[str, Field(max_length=40, pattern=r"^\w+$")]
    device: Annotated[str, Field(pattern=DEVICE_PATTERN)]
    size: _Size  # It counts elements.
    # This names an array of the values file: all the values, or a sample to draw them from.
    values: str | None
    is_exact: bool  # The call needs these very values, and not only ones like them.


class Tensor(TypedDict):
    storage: _Size
    shape: list[_Size]  # This and the next two count elements.
    strides: list[_Size]
    offset: _Size


class Invocation(TypedDict):
    """All that it takes to make a call again."""

    # An argument is a JSON value, {"tensor": INDEX}, {"torch": "float32"}, {"device": "cpu"},
    # {"float": "inf"}, {"complex": [RE, IM]}, or {"made_by": OPERATOR, "args": [...]}.
    args: list[Any]
    kwargs: dict[str, Any]
    tensors: list[Tensor]
    storages: list[Storage]
    settings: dict[str, bool | _Line]  # Only those that differ from the usual are kept.
    is_random: bool


class Call(TypedDict):
    operator: Annotated[str, Field(max_length=300, pattern=OPERATOR_PATTERN)]
    name: _Line  # As in mm_4x8_8x2_f1c18b. It is the same in every recording.
    params: dict[_Line, _Line]  # `tensors`, `scalars`, any `device`, and the name's checksum `id`.
    count: Annotated[int, Field(ge=1, lt=2**63)]
    module: _Line | None  # The first that makes it. A backward call has its forward call's.
    direction: Direction  # It is backward if only that pass makes the call.
    share: Annotated[float, Field(ge=0, le=1)]  # It is of the time of all the recorded calls.
    invocation: NotRequired[Invocation]
    obstacle: NotRequired[_Line]  # A call that has no invocation says why.


class Recording(TypedDict):
    format: Literal["opbench-suite"]
    version: Annotated[int, Field(ge=1)]
    model: _Line
    torch: _Line
    backward: bool
    model_us: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None  # The model's best time.
    threads: Annotated[int, Field(ge=1)]  # This and the next say where `model_us` holds.
    cpu: _Line | None
    calls: list[Call]
