"""Quantizing and dequantizing in one step, for training with quantization in mind."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ._arguments import Array, checked_levels, is_tensor, is_traced, quick_name_of, restored
from ._runtime import native

__all__ = ["fake_quantize"]


def fake_quantize(
    x: Any, scale: Any, zero_point: Any, quant_min: int, quant_max: int, axis: int | None = None
) -> Any:
    """The floats nearest `x` that the levels stand for, in the type of `x`.

    With an `axis`, there is a scale and a zero point for each index along it. The gradient of a
    tensor passes wherever the value was in range.
    """
    arguments = (scale, zero_point, *checked_levels(quant_min, quant_max), axis)
    if is_traced(x):
        from . import ops

        return ops.traced_fake_quantize(x, *arguments)
    return run_fake_quantize(native.fake_quantize, native.masked, x, arguments)


def run_fake_quantize(
    forward: Callable[..., tuple[Array, Array]],
    masked: Callable[..., Array],
    x: Any,
    arguments: tuple[Any, ...],
) -> Any:
    """`forward` gives the stored output, and the mask if its last argument asks for it."""
    if not is_tensor(x):
        return restored(forward(x, *arguments, False)[0], quick_name_of(x.dtype), False)
    scale, zero_point, low, high, axis = arguments
    asks = getattr(scale, "requires_grad", False) or getattr(zero_point, "requires_grad", False)
    if (asks or x.requires_grad) and _gradients().is_wanted(x, scale, zero_point):
        return _gradients().StraightThrough.apply(x, forward, masked, arguments)
    out, _ = forward(x, scale, zero_point, low, high, axis, False)
    return restored(out, quick_name_of(x.dtype), True)


@functools.cache
def _gradients() -> Any:
    """It imports torch, so it is loaded only for a tensor."""
    return importlib.import_module("._straight_through", __package__)
