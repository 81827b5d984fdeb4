"""Everyday float operators, forward and backward, for checking a torch upgrade.

Each reference is the operator's definition in float64. It is checked against, and not timed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

import opbench

from ._inputs import Layout, Shape

Tensor = torch.Tensor

# Sums of thousands of terms, in whichever order: this many rounding errors of the largest value.
_ERRORS_ALLOWED = {torch.float64: 256, torch.float32: 64}


def _allows_tf32(backend: Any) -> bool:
    """Reading `allow_tf32` raises once `fp32_precision` has been set, which older torch lacks."""
    precision = getattr(backend, "fp32_precision", None)
    return bool(precision == "tf32" if precision else backend.allow_tf32)


class FloatBenchmark(opbench.Benchmark, ABC):
    inputs: list[Tensor]

    @abstractmethod
    def defined(self, *inputs: Tensor) -> Tensor: ...

    @abstractmethod
    def in_torch(self) -> Callable[[], Tensor]: ...

    def may_use_tf32(self) -> bool:
        return False

    def make(self, *shapes: tuple[int, ...], dtype: torch.dtype, device: str) -> None:
        self.inputs = [torch.randn(shape).to(device, dtype) for shape in shapes]

    @opbench.variant(default=False)
    def reference(self) -> Callable[[], Tensor]:
        like = self.inputs[0]
        place = "cpu" if like.device.type == "mps" else like.device  # MPS has no float64.
        return lambda: (
            self.defined(*(x.to(place).double() for x in self.inputs))
            .to(like.dtype)
            .to(like.device)
        )

    @opbench.variant(name="torch")
    def torch_default(self) -> Callable[[], Tensor]:
        return self.in_torch()

    def check(self, variant: str, actual: Tensor, expected: Tensor) -> None:
        dtype, errors = expected.dtype, _ERRORS_ALLOWED.get(expected.dtype, 4)
        if expected.is_cuda and dtype == torch.float32 and self.may_use_tf32():
            dtype, errors = torch.float16, 4  # Both have ten bits after the point.
        allowed = errors * torch.finfo(dtype).eps * float(expected.detach().abs().max())
        torch.testing.assert_close(actual, expected, rtol=0, atol=allowed)


@opbench.register
class Add(FloatBenchmark):
    def setup(self, shape: Shape, dtype: torch.dtype = torch.float32, device: str = "cpu") -> None:
        self.make(shape, shape, dtype=dtype, device=device)

    def defined(self, *inputs: Tensor) -> Tensor:
        return torch.stack(inputs).sum(0)

    def in_torch(self) -> Callable[[], Tensor]:
        return partial(torch.add, *self.inputs)


@opbench.register
class MatMul(FloatBenchmark):
    def setup(
        self, M: int, N: int, K: int, dtype: torch.dtype = torch.float32, device: str = "cpu"
    ) -> None:
        self.make((M, K), (K, N), dtype=dtype, device=device)

    def defined(self, *inputs: Tensor) -> Tensor:
        return inputs[0] @ inputs[1]

    def in_torch(self) -> Callable[[], Tensor]:
        return partial(torch.matmul, *self.inputs)

    def may_use_tf32(self) -> bool:
        return _allows_tf32(torch.backends.cuda.matmul)

    def flops(self) -> int:
        left, right = self.inputs
        return 2 * left.numel() * right.shape[1]


@opbench.register
class Conv2d(FloatBenchmark):
    """Padded by half the kernel, unless `padding` is given."""

    def setup(
        self,
        shape: tuple[int, int, int, int],
        out_channels: int,
        kernel: int,
        stride: int = 1,
        padding: int | None = None,
        groups: int = 1,
        layout: Layout = "contiguous",
        dtype: torch.dtype = torch.float32,
        device: str = "cpu",
    ) -> None:
        weights = (out_channels, shape[1] // groups, kernel, kernel)
        self.make(shape, weights, (out_channels,), dtype=dtype, device=device)
        if layout == "channels_last":
            self.inputs[0] = self.inputs[0].contiguous(memory_format=torch.channels_last)
        self.stride, self.groups = stride, groups
        self.padding = kernel // 2 if padding is None else padding

    def defined(self, *inputs: Tensor) -> Tensor:
        x, weight, bias = inputs
        window, groups = (weight.shape[-1], self.stride), (self.groups, -1)
        patches = functional.pad(x, [self.padding] * 4).unfold(2, *window).unfold(3, *window)
        operands = (patches.unflatten(1, groups), weight.unflatten(0, groups))
        return torch.einsum("ngchwij,gocij->ngohw", operands).flatten(1, 2) + bias[:, None, None]

    def in_torch(self) -> Callable[[], Tensor]:
        x, weight, bias = self.inputs
        return partial(
            functional.conv2d, x, weight, bias, self.stride, self.padding, 1, self.groups
        )

    def may_use_tf32(self) -> bool:
        return _allows_tf32(getattr(torch.backends.cudnn, "conv", torch.backends.cudnn))

    def flops(self) -> int:
        """Each weight makes one multiply-add at each position. The sums start from the bias."""
        x, weight, _ = self.inputs
        height, width = (
            (side + 2 * self.padding - weight.shape[-1]) // self.stride + 1 for side in x.shape[2:]
        )
        return 2 * weight.numel() * len(x) * height * width


@opbench.register
class LayerNorm(FloatBenchmark):
    def setup(self, shape: Shape, dtype: torch.dtype = torch.float32, device: str = "cpu") -> None:
        self.make(shape, shape[-1:], shape[-1:], dtype=dtype, device=device)

    def defined(self, *inputs: Tensor) -> Tensor:
        x, weight, bias = inputs
        centred = x - x.mean(-1, keepdim=True)
        return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt() * weight + bias

    def in_torch(self) -> Callable[[], Tensor]:
        x, weight, bias = self.inputs
        return partial(functional.layer_norm, x, x.shape[-1:], weight, bias)


@opbench.register
class Softmax(FloatBenchmark):
    def setup(self, shape: Shape, dtype: torch.dtype = torch.float32, device: str = "cpu") -> None:
        self.make(shape, dtype=dtype, device=device)

    def defined(self, *inputs: Tensor) -> Tensor:
        return inputs[0].exp() / inputs[0].exp().sum(-1, keepdim=True)

    def in_torch(self) -> Callable[[], Tensor]:
        return partial(torch.softmax, self.inputs[0], -1)
