"""The operators from quantized torch tensors to new ones, with no copy either way.

The native core writes straight into a tensor that torch made. Every tensor given here must pass
`is_byte_tensor`; this module then answers for the addresses and counts that it hands on.
"""

from typing import Any

import torch
from torch import Tensor

from . import _operators
from ._runtime import native

# A torch that has removed its quantized dtypes has no byte tensors, and nothing here is called.
BYTE_DTYPES = [getattr(torch, name) for name in ("quint8", "qint8") if hasattr(torch, name)]
_empty: Any = getattr(torch, "_empty_affine_quantized", None)

_IS_SIGNED = {dtype: str(dtype) == "torch.qint8" for dtype in BYTE_DTYPES}
_PLANAR, _CHANNELS_LAST = torch.contiguous_format, torch.channels_last


def is_byte_tensor(q: object) -> bool:
    return (
        type(q) is Tensor
        and q.dtype in _IS_SIGNED
        and q.is_cpu
        and q.qscheme() is torch.per_tensor_affine
    )


def quantize_per_tensor(x: Tensor, scale: float, zero_point: int, dtype: torch.dtype) -> Tensor:
    """Unlike the others, it takes a float32 CPU tensor."""
    x, layout = _dense(x.resolve_neg())
    out: Tensor = _empty(
        x.shape, scale=scale, zero_point=zero_point, dtype=dtype, memory_format=layout
    )
    native.quantize_at(
        x.data_ptr(), out.data_ptr(), x.numel(), _IS_SIGNED[dtype], (scale, zero_point)
    )
    return out


def add_scalar(q: Tensor, c: float) -> Tensor:
    return _mapped(native.add_scalar_at, q, c)


def mul_scalar(q: Tensor, c: float) -> Tensor:
    return _mapped(native.mul_scalar_at, q, c)


def relu6(q: Tensor) -> Tensor:
    return _mapped(native.relu6_at, q, result=(q.q_scale(), q.q_zero_point()))


def sigmoid(q: Tensor) -> Tensor:
    return _mapped(native.sigmoid_at, q, result=(1 / 256, -128 * _IS_SIGNED[q.dtype]))


def hardswish(q: Tensor, scale: float, zero_point: int) -> Tensor:
    # This is what mul_scalar makes of the product's scale, so the table is built only once.
    return _mapped(native.hardswish_at, q, (scale, zero_point), result=(1 / 6 * scale, zero_point))


def add(a: Tensor, b: Tensor, scale: float, zero_point: int) -> Tensor:
    return _combined("add", native.add_at, a, b, scale, zero_point)


def mul(a: Tensor, b: Tensor, scale: float, zero_point: int) -> Tensor:
    return _combined("mul", native.mul_at, a, b, scale, zero_point)


def adaptive_avg_pool2d(
    q: Tensor, size: tuple[int, int], may_use_even_windows: bool = True
) -> Tensor:
    """Of a tensor with three or four dimensions that is not empty, to a positive size."""
    q, layout = _dense(q)
    *leading, height, width = q.shape
    channels = leading[-1] if layout is _CHANNELS_LAST else 1
    out = _like(q, (*leading, *size), q.q_scale(), q.q_zero_point(), layout)
    shape = (q.numel() // (height * width * channels), height, width, channels, *size)
    native.adaptive_avg_pool2d_at(
        q.data_ptr(), out.data_ptr(), _IS_SIGNED[q.dtype], *shape, may_use_even_windows
    )
    return out


def _dense(q: Tensor) -> tuple[Tensor, torch.memory_format]:
    if q.is_contiguous():
        return q, _PLANAR
    if q.is_contiguous(memory_format=_CHANNELS_LAST):
        return q, _CHANNELS_LAST
    return q.contiguous(), _PLANAR


def _like(q: Tensor, shape: Any, scale: float, zero_point: int, layout: Any) -> Tensor:
    out: Tensor = _empty(
        shape, scale=scale, zero_point=zero_point, dtype=q.dtype, memory_format=layout
    )
    return out


def _mapped(kernel: Any, q: Tensor, *extra: Any, result: tuple[float, int] | None = None) -> Tensor:
    """Unless it is given, the kernel is first asked for the output's scale and zero point."""
    q, layout = _dense(q)
    is_signed, given = _IS_SIGNED[q.dtype], (q.q_scale(), q.q_zero_point())
    scale, zero_point = result or kernel(0, 0, 0, is_signed, given, *extra)
    out = _like(q, q.shape, scale, zero_point, layout)
    kernel(q.data_ptr(), out.data_ptr(), q.numel(), is_signed, given, *extra)
    return out


def _combined(
    name: str, kernel: Any, a: Tensor, b: Tensor, scale: float, zero_point: int
) -> Tensor:
    if a.dtype is not b.dtype:
        raise TypeError("both operands must have the same dtype")
    if a.numel() < b.numel():  # both operators give the same bits either way round
        a, b = b, a
    (a, layout), shape, other = _dense(a), a.shape, b.shape
    if other == shape:
        b, walk = b.contiguous(memory_format=layout), (1, 1, a.numel())
    elif len(shape) == 4 and other == (shape[0], shape[1], 1, 1):
        b, pixels = b.contiguous(), shape[2] * shape[3]
        walk = (shape[0], pixels, shape[1]) if layout is _CHANNELS_LAST else (b.numel(), pixels, 1)
    else:
        result: Tensor = getattr(_operators, name)(a, b, scale, zero_point).to_torch()
        return result
    out = _like(a, shape, scale, zero_point, layout)
    kernel(
        *(a.data_ptr(), (a.q_scale(), a.q_zero_point())),
        *(b.data_ptr(), (b.q_scale(), b.q_zero_point())),
        *(out.data_ptr(), (scale, zero_point), _IS_SIGNED[a.dtype], *walk),
    )
    return out
