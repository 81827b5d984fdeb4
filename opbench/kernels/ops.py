"""The tensor functions as `torch.ops.opbench`. Importing this imports torch, and registers them.

The public functions come here only while torch traces or transforms them, since an operator's
call costs more than a small kernel does.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._arguments import name_of, output_type, require_floats, restored
from ._block_calls import dequantize_gguf_now, dequantize_now, quantize_gguf_now, quantize_now
from ._block_checks import format_named, format_of, is_packed, plan_for_shape
from ._block_formats import Block, Blocks
from ._gguf_types import converted_shape
from ._runtime import native
from ._straight_through import is_wanted

__all__: list[str] = []


def traced_fake_quantize(
    x: Tensor, scale: Any, zero_point: Any, low: int, high: int, axis: int | None
) -> Any:
    is_wanted(x, scale, zero_point)  # Raises if the scale or the zero point asks for a gradient.
    arguments = (detached(scale), detached(zero_point), low, high, axis)
    is_forward_mode = torch.autograd.forward_ad._current_level >= 0
    if not (is_forward_mode or torch._C._are_functorch_transforms_active()):
        return fake_quantize(x, *arguments)[0]
    # torch.func cannot use an operator's backward, so a term of 0 carries the derivative.
    out, mask = fake_quantize(x.detach(), *arguments)
    return out + (x - x.detach()).nan_to_num() * mask


def traced_quantize_blocks(x: Tensor, format: str, block: Block, *options: Any) -> Blocks:
    scaling, overall, packed, scale_dtype, scales, points = options
    scale_type = None if scale_dtype is None else name_of(scale_dtype)
    tensors = (x.detach(), detached(scales, None), detached(points, None), detached(overall))
    values, scales, points = quantize_blocks(
        *tensors, format, _sizes(block), scaling, bool(packed), scale_type
    )
    traits = format_named(format)
    points = points if traits.family == "integer" else None
    return Blocks(values, scales, points, format, is_packed(traits, packed), overall, block)


def traced_dequantize_blocks(given: Blocks, dtype: object) -> Any:
    parts = (detached(each, None) for each in (given.values, given.scales, given.zero_points))
    options = (given.format, _sizes(given.block), bool(given.packed), output_type(dtype))
    return dequantize_blocks(*parts, detached(given.tensor_scale), *options)


def detached(given: Any, dtype: torch.dtype | None = torch.float64) -> Any:
    if given is None or isinstance(given, Tensor):
        return given if given is None else given.detach()
    if isinstance(given, int | float):  # torch.jit.trace warns of as_tensor.
        return torch.full((), given, dtype=dtype, device="cpu")
    return torch.as_tensor(given, dtype=dtype, device="cpu")


def _sizes(block: Any) -> list[int] | None:
    return None if block is None else list(block) if isinstance(block, tuple | list) else [block]


def _block(sizes: list[int] | None) -> Block:
    return sizes[0] if sizes and len(sizes) == 1 else sizes


def _operator(function: Any) -> Any:
    name = f"opbench::{function.__name__}"
    operator = torch.library.custom_op(name, function, mutates_args=())
    operator.register_vmap(partial(_one_by_one, operator))
    return operator


def _one_by_one(operator: Any, info: Any, dims: Any, *arguments: Any) -> Any:
    def at(index: int) -> list[Any]:
        pairs = zip(arguments, dims, strict=True)
        return [each.select(dim, index) if isinstance(dim, int) else each for each, dim in pairs]

    results = [operator(*at(index)) for index in range(info.batch_size)]
    if isinstance(results[0], Tensor):
        return torch.stack(results), 0
    return tuple(map(torch.stack, zip(*results, strict=True))), 0


@_operator
def fake_quantize(
    x: Tensor, scale: Tensor, zero_point: Tensor, quant_min: int, quant_max: int, axis: int | None
) -> tuple[Tensor, Tensor]:
    out, mask = native.fake_quantize(x, scale, zero_point, quant_min, quant_max, axis, True)
    found = restored(out, name_of(x.dtype), True).detach(), torch.from_numpy(mask)
    if found[0].stride() == x.stride():
        return found
    # Compiled code relies on the strides that the fake kernel gave.
    out, mask = (torch.empty_like(x, dtype=each.dtype).copy_(each) for each in found)
    return out, mask


@fake_quantize.register_fake  # type: ignore[untyped-decorator]
def _(x: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    require_floats(name_of(x.dtype))
    return torch.empty_like(x), torch.empty_like(x, dtype=torch.uint8)


fake_quantize.register_autograd(
    lambda ctx, gradient, _: (gradient * ctx.saved_tensors[0], *[None] * 5),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output[1]),
)


@_operator
def quantize_blocks(
    x: Tensor,
    scales: Tensor | None,
    zero_points: Tensor | None,
    tensor_scale: Tensor | None,
    format: str,
    block: list[int] | None,
    scaling: str,
    packed: bool,
    scale_dtype: str | None,
) -> tuple[Tensor, Tensor, Tensor]:
    options = (scaling, tensor_scale, packed, scale_dtype, scales, zero_points)
    values, chosen, points = quantize_now(x, format, _block(block), *options)
    return values, chosen, x.new_empty(0, dtype=torch.int32) if points is None else points


@quantize_blocks.register_fake  # type: ignore[untyped-decorator]
def _(x: Tensor, scales: Any, _: Any, __: Any, format: str, block: Any, *options: Any) -> Any:
    arguments: Any = (tuple(x.shape), x.dtype, format, _block(block), *options, scales)
    plan = plan_for_shape(*arguments)
    return (
        x.new_empty(plan.value_shape, dtype=getattr(torch, plan.value_type)),
        x.new_empty(plan.scale_shape, dtype=getattr(torch, plan.scale_type)),
        x.new_empty(plan.scale_shape if plan.format.family == "integer" else 0, dtype=torch.int32),
    )


@_operator
def dequantize_blocks(
    values: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    tensor_scale: Tensor | None,
    format: str | None,
    block: list[int] | None,
    packed: bool,
    dtype: str,
) -> Tensor:
    blocks = Blocks(values, scales, zero_points, format, packed, tensor_scale, _block(block))
    return dequantize_now(blocks, dtype)  # type: ignore[no-any-return]


@dequantize_blocks.register_fake  # type: ignore[untyped-decorator]
def _(values: Tensor, scales: Tensor, *others: Any) -> Tensor:
    *_, format, _, packed, dtype = others
    given = Blocks(values, scales, format=format, packed=packed)
    per_byte = 2 if format_of(given, name_of(values.dtype), name_of(scales.dtype))[1] else 1
    shape = (*values.shape[:-1], values.shape[-1] * per_byte)
    return values.new_empty(shape, dtype=getattr(torch, dtype))


@_operator
def quantize_gguf(x: Tensor, type: str, importance: Tensor | None) -> Tensor:
    return quantize_gguf_now(x, type, importance)  # type: ignore[no-any-return]


@_operator
def dequantize_gguf(data: Tensor, type: str, dtype: str) -> Tensor:
    return dequantize_gguf_now(data, type, dtype)  # type: ignore[no-any-return]


def _fake_rows(x: Tensor, name: str, unit: str, dtype: str) -> Tensor:
    return x.new_empty(converted_shape(tuple(x.shape), name, unit), dtype=getattr(torch, dtype))


quantize_gguf.register_fake(lambda x, name, _: _fake_rows(x, name, "values", "uint8"))
dequantize_gguf.register_fake(lambda data, name, dtype: _fake_rows(data, name, "bytes", dtype))
