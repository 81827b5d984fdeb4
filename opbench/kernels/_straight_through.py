"""The gradient of fake quantization."""

from typing import Any

import torch
from torch import Tensor

from ._arguments import quick_name_of, restored


def is_wanted(x: Tensor, scale: Any, zero_point: Any) -> bool:
    if not torch.is_grad_enabled():
        return False
    for each in (scale, zero_point):
        if type(each) not in (float, int) and getattr(each, "requires_grad", False):
            raise ValueError("the scale and zero point get no gradient here, so detach them")
    return x.requires_grad


class StraightThrough(torch.autograd.Function):
    """It keeps a mask and not the input, so the input may be changed in place afterwards."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, forward: Any, masked: Any, arguments: Any) -> Any:
        out, mask = forward(x, *arguments, True)
        ctx.save_for_backward(torch.from_numpy(mask))
        ctx.masked = masked
        result = restored(out, quick_name_of(x.dtype), as_tensor=True)
        # Autograd forbids changing a view in place, and bfloat16 comes as a view of integers.
        return result.detach() if x.dtype is torch.bfloat16 else result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        [mask] = ctx.saved_tensors
        # A second derivative must be able to see this product.
        if torch.is_grad_enabled():
            return gradient * mask, None, None, None
        if gradient.stride() != mask.stride():
            gradient = torch.empty_like(mask, dtype=gradient.dtype).copy_(gradient)
        product = ctx.masked(gradient, mask)
        return restored(product, quick_name_of(gradient.dtype), as_tensor=True), None, None, None
