"""Fake quantization, forward and backward. Every variant works on torch's tensors."""

from functools import partial
from typing import Any

import torch

import opbench

from ._checks import assert_identical
from ._compiled import Formula, FormulaBenchmark
from ._inputs import Layout, Shape, along, floats
from ._variants import Call, from_torch


def _formula(x: torch.Tensor, reciprocal: Any, scale: Any, zero_point: Any, *ends: int) -> Any:
    steps = x * reciprocal if x.dtype == torch.float32 else x.float().mul_(reciprocal)
    if isinstance(zero_point, int):
        steps.round_().clamp_(ends[0] - zero_point, ends[1] - zero_point)
    else:  # Limits that are tensors would be slower than these two more passes.
        steps.round_().add_(zero_point).clamp_(*ends).sub_(zero_point)
    return steps.mul_(scale).to(x.dtype)


@opbench.register
class FakeQuantize(FormulaBenchmark):
    """Per tensor, or per channel along `axis`. A few values are out of range.

    With `training`, each call is a forward pass that autograd records, and its backward pass.
    """

    def setup(
        self,
        shape: Shape,
        axis: int | None = None,
        dtype: torch.dtype = torch.float32,
        layout: Layout = "contiguous",
        training: bool = False,
        symmetric: bool = False,
    ) -> None:
        self.levels = (-128, 127) if symmetric else (0, 255)
        self.x = floats(list(shape), layout=layout).to(dtype).requires_grad_(training)
        self.axis = None if axis is None else range(len(shape))[axis]
        self.gradient = torch.randn_like(self.x) if training else None

    def _qparams(self) -> tuple[Any, Any]:
        """They are not left on `self`, where a backward case would ask for their gradients."""
        is_unsigned = self.levels[0] == 0
        if self.axis is None:
            return 0.02, 125 * is_unsigned
        channels = self.x.shape[self.axis]
        zero_points = (120 + torch.arange(channels).int() % 16) * is_unsigned
        return torch.linspace(0.015, 0.03, channels), zero_points

    def with_kernels(self, kernels: Any) -> Call:
        return self._step(kernels.fake_quantize, *self._qparams(), *self.levels, self.axis)

    def with_torch(self) -> Call:
        if self.axis is None:
            per_tensor = from_torch("torch.fake_quantize_per_tensor_affine")
            return self._step(per_tensor, *self._qparams(), *self.levels)
        per_channel = from_torch("torch.fake_quantize_per_channel_affine")
        return self._step(per_channel, *self._qparams(), self.axis, *self.levels)

    def formula(self) -> Formula:
        if self.x.requires_grad:
            raise opbench.Skip("the plain formula has no straight-through gradient")
        scale, zero_point = self._qparams()
        if self.axis is not None:
            scale, zero_point = (along(self.axis, self.x, it.float()) for it in (scale, zero_point))
        qparams = (1 / torch.as_tensor(scale), scale, 0 if self.levels[0] else zero_point)
        return partial(_formula, self.x, *qparams, *self.levels), torch.as_tensor

    def _step(self, function: Any, *arguments: Any) -> Call:
        forward = partial(function, self.x, *arguments)
        if self.gradient is None:
            return forward

        def forward_and_backward() -> tuple[torch.Tensor, ...]:
            y = forward()
            return y.detach(), *torch.autograd.grad(y, self.x, self.gradient)

        return forward_and_backward

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        assert_identical(actual, expected)

    def bytes_moved(self) -> tuple[int, int]:
        """With a gradient, a mask of one byte a value is written and read too."""
        mask = self.x.numel()
        each_way = self.x.nbytes if self.gradient is None else 2 * self.x.nbytes + mask
        return each_way, each_way
