"""What tells one call from another, and how a table shows it."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch

from .values import has_denormals

_LONGEST_TEXT = 100
_SHAPES_IN_A_NAME = 2
_ID_LENGTH = 6
# Versions of torch pass these or leave them out, and they change nothing.
_DEFAULTS = {"pin_memory": False, "layout": {"torch": "strided"}, "device": {"device": "cpu"}}
_ASSUMED = re.compile(r"\w+=False|groups=1|(dilation|stride)=\[1(,1)*\]|\w*padding=\[0(,0)*\]")


class Description(NamedTuple):
    """Calls with equal descriptions are one call."""

    operator: str
    tensors: tuple[tuple[str, str, str], ...]  # Each has a dtype, a shape and some remarks.
    scalars: str  # It leaves out the arguments that a reader would assume.
    structure: str  # It has every argument in full, and says where each tensor goes.
    device: str | None

    @property
    def id(self) -> str:
        whole = self.operator, self.tensors, self.structure, self.device
        return hashlib.sha256(ascii(whole).encode()).hexdigest()[:_ID_LENGTH]

    def name(self, largest: Sequence[int]) -> str:
        """`largest` has the indices of the tensors whose shapes to show."""
        namespace, function, _ = self.operator.split(".")
        prefix = [] if namespace == "aten" else [namespace]
        shapes = dict.fromkeys(self.tensors[index][1] for index in largest)
        return "_".join([*prefix, function, *shapes, self.id])

    def params(self) -> dict[str, str]:
        runs = groupby(self.tensors, key=lambda tensor: tensor[0])
        tensors = "; ".join(
            f"{dtype} " + ", ".join(shape + remarks for _, shape, remarks in run)
            for dtype, run in runs
        )
        shown = {"tensors": tensors, "scalars": self.scalars, "device": self.device, "id": self.id}
        return {name: one_line(text, _LONGEST_TEXT) for name, text in shown.items() if text}


def describe(
    operator: str, arguments: dict[str, Any], tensors: Sequence[torch.Tensor], unread: set[int]
) -> Description:
    """The arguments are encoded, and have the names that the schema gives them."""
    given = {
        name: value
        for name, value in arguments.items()
        if value is not None and value != _DEFAULTS.get(name)
    }
    devices = [str(x.device) for x in tensors] + [_text(given.get("device", "cpu"))]
    scalars = (f"{name}={_text(it)}" for name, it in given.items() if not _holds_a_tensor(it))
    return Description(
        operator,
        tuple(_tensor_texts(x, id(x) not in unread) for x in tensors),
        " ".join(text for text in scalars if not _ASSUMED.fullmatch(text)),
        " ".join(f"{name}={_text(value)}" for name, value in given.items()),
        next((device for device in devices if device != "cpu"), None),
    )


def largest_of(tensors: Sequence[torch.Tensor]) -> list[int]:
    by_size = sorted(range(len(tensors)), key=lambda index: -math.prod(tensors[index].shape))
    return sorted(by_size[:_SHAPES_IN_A_NAME])


def one_line(text: str, longest: int) -> str:
    text = " ".join("".join(it if it.isprintable() else " " for it in text).split())
    return text if len(text) <= longest else text[: longest - 3] + "..."


def _tensor_texts(x: torch.Tensor, is_read: bool) -> tuple[str, str, str]:
    remarks = [*_layout_of(x), *(["denormal"] if is_read and has_denormals(x) else [])]
    return (
        str(x.dtype).removeprefix("torch."),
        "x".join(map(str, x.shape)) or "scalar",
        f" ({', '.join(remarks)})" if remarks else "",
    )


def _layout_of(x: torch.Tensor) -> Iterator[str]:
    """The stride of a dimension of length 1 means nothing, and differs between versions."""
    if x.is_contiguous():
        return
    if x.dim() > 1 and x.mT.is_contiguous():
        yield "transposed"
    elif x.dim() > 3 and x.movedim(1, -1).is_contiguous():
        yield "channels last"
    else:
        pairs = zip(x.shape, x.stride(), strict=True)
        yield "strides " + ",".join(str(step) if length > 1 else "_" for length, step in pairs)


def _holds_a_tensor(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_a_tensor, value))
    return isinstance(value, dict) and ("tensor" in value or "made_by" in value)


def _text(value: Any) -> str:
    match value:
        case float():
            return repr(float(f"{value:.5g}"))  # A scale's last digits vary with the build.
        case list():
            return f"[{','.join(map(_text, value))}]"
        case {"made_by": operator, "args": args}:
            return f"{operator}{_text(args)}"
        case {"tensor": index}:
            return f"#{index}"
        case dict():
            return _text(*value.values())
    return str(value)
