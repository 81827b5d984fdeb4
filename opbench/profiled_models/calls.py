"""Which of torch's calls the kernels can stand in for, and with which arguments.

A reader takes a call's arguments under torch's own names. It returns the kernel's name and
arguments, or None to leave the call to torch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from ..kernels._tensors import BYTE_DTYPES, is_byte_tensor
from .torch_quantization import quantized_operator

Replacement = tuple[str, tuple[Any, ...]]
Reader = Callable[..., Replacement | None]


class Call(NamedTuple):
    """One that a model made."""

    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any
    replacement: Replacement | None


@dataclass(frozen=True)
class Facts:
    """What a benchmark needs to know of a tensor."""

    shape: tuple[int, ...]
    dtype: str
    device: str
    layout: str | None  # None if it is neither of the benchmarks' two


def described(value: Any) -> Any:
    """With Facts in place of its tensors."""
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(described, value))
    if not isinstance(value, torch.Tensor):
        return value
    if torch.nn.parameter.is_lazy(value):
        return None
    if value.is_nested or value.layout is not torch.strided:
        return Facts((), str(value.dtype), value.device.type, None)
    layouts = {"contiguous": torch.contiguous_format, "channels_last": torch.channels_last}
    layout = next(
        (name for name in layouts if value.is_contiguous(memory_format=layouts[name])), None
    )
    return Facts(tuple(value.shape), str(value.dtype), value.device.type, layout)


def is_ours(q: Any) -> bool:
    return is_byte_tensor(q) and _has_usual_layout(q)


def _has_usual_layout(x: torch.Tensor) -> bool:
    """For any other, our output's strides may not be torch's, and a model's `view` could fail."""
    return x.is_contiguous() or x.is_contiguous(memory_format=torch.channels_last)


def _leads(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether torch's result, too, is sure to have the layout of `a`."""
    if a.is_contiguous():
        return b.is_contiguous()
    return a.stride() == b.stride() if a.shape == b.shape else b.shape == (*a.shape[:2], 1, 1)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _with_scalar(name: str) -> Reader:
    def read(qa: Any, b: Any) -> Replacement | None:
        if _is_number(qa):
            qa, b = b, qa
        return (name, (qa, float(b))) if is_ours(qa) and _is_number(b) else None

    return read


def _binary(name: str) -> Reader:
    read_scalar = _with_scalar(f"{name}_scalar")

    def read(qa: Any, qb: Any, scale: Any = None, zero_point: Any = None) -> Replacement | None:
        if scale is None:
            return read_scalar(qa, qb)
        is_pair = is_ours(qa) and is_ours(qb) and qa.dtype is qb.dtype and _leads(qa, qb)
        return (name, (qa, qb, float(scale), int(zero_point))) if is_pair else None

    return read


def _relu6(input: Any, inplace: bool = False) -> Replacement | None:
    return ("relu6_" if inplace else "relu6", (input,)) if is_ours(input) else None


def _sigmoid(input: Any) -> Replacement | None:
    return ("sigmoid", (input,)) if is_ours(input) else None


def _pool(input: Any, output_size: Any) -> Replacement | None:
    if not (is_ours(input) and input.dim() in (3, 4) and input.numel()):
        return None
    height, width = (output_size,) * 2 if isinstance(output_size, int) else output_size
    size = (
        input.shape[-2] if height is None else height,
        input.shape[-1] if width is None else width,
    )
    return ("adaptive_avg_pool2d", (input, size)) if min(size) > 0 else None


def _quantize(input: Any, scale: Any, zero_point: Any, dtype: Any) -> Replacement | None:
    is_float = type(input) is torch.Tensor and input.dtype is torch.float32 and input.is_cpu
    if is_float and dtype in BYTE_DTYPES and _has_usual_layout(input):
        return "quantize_per_tensor", (input, float(scale), int(zero_point), dtype)
    return None


def _dequantize(input: Any) -> Replacement | None:
    return ("dequantize", (input,)) if is_ours(input) else None


def _readers() -> dict[Any, Reader]:
    readers: dict[Any, Reader] = {
        **dict.fromkeys([torch.sigmoid, torch.Tensor.sigmoid], _sigmoid),
        getattr(torch, "dequantize", None): _dequantize,
        getattr(torch.Tensor, "dequantize", None): _dequantize,
        functional.relu6: _relu6,
        functional.adaptive_avg_pool2d: _pool,
        getattr(torch, "quantize_per_tensor", None): _quantize,
    }
    quantized = {
        **{f"{name}_scalar": _with_scalar(f"{name}_scalar") for name in ("add", "mul")},
        **{name: _binary(name) for name in ("add", "mul")},
        "relu6": _relu6,
    }
    for name, reader in quantized.items():
        if operator := quantized_operator(name):
            readers |= dict.fromkeys([operator, operator.default], reader)
    readers.pop(None, None)  # It stands for the functions that this torch has removed.
    return readers


READERS = _readers()


# On fewer values torch's whole call takes less than making our output tensor from Python does.
_FEWEST_VALUES = {"sigmoid": 2**15, "dequantize": 2**17, "quantize_per_tensor": 2**17}


def is_worth_swapping(replacement: Replacement) -> bool:
    name, arguments = replacement
    return bool(arguments[0].numel() >= _FEWEST_VALUES.get(name, 0))


def replacement_for(
    reader: Reader, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Replacement | None:
    try:
        return reader(*args, **kwargs)
    except (TypeError, ValueError):  # a form that the reader does not know, such as `out=`
        return None
