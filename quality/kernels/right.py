"""Correct torch operators, each against its definition, and honest ways to write a variant."""

import itertools
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch.nn import functional as F

import opbench

Call = Callable[[], object]
Formula = Callable[..., Any]
Shapes = Sequence[tuple[int, ...]]

ROWS, PAIR = [(64, 512)], [(64, 512), (64, 512)]
IMAGE = (2, 16, 24, 24)


def _normalized(x: Any, dims: Any, eps: float = 1e-5) -> Any:
    centred = x - x.mean(dims, keepdim=True)
    return centred / (centred.square().mean(dims, keepdim=True) + eps).sqrt()


def _softmax(x: Any) -> Any:
    powers = (x - x.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def _attention(q: Any, k: Any, v: Any, is_causal: bool = False) -> Any:
    scores = q @ k.mT / q.shape[-1] ** 0.5
    hidden = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1) & is_causal
    return _softmax(scores.masked_fill(hidden, -torch.inf)) @ v


def _convolution(x: Any, w: Any) -> Any:
    return (w.flatten(1) @ F.unfold(x, 3)).unflatten(-1, (x.shape[2] - 2, -1))


def _labels(x: Any) -> Any:
    return torch.arange(len(x)) * 7


# Each has the shapes of its inputs, its definition and torch's operator.
OPERATORS: dict[str, tuple[Shapes, Formula, Formula]] = {
    "addcmul": (PAIR, lambda a, b: a + 0.3 * a * b, lambda a, b: a.addcmul(a, b, value=0.3)),
    "lerp": (PAIR, lambda a, b: a + 0.3 * (b - a), lambda a, b: a.lerp(b, 0.3)),
    "div": (PAIR, lambda a, b: a * (1 / (b.abs() + 1)), lambda a, b: a / (b.abs() + 1)),
    "hypot": (PAIR, lambda a, b: (a * a + b * b).sqrt(), torch.hypot),
    "logaddexp": (PAIR, lambda a, b: (a.exp() + b.exp()).log(), torch.logaddexp),
    "exp2": (ROWS, lambda x: 2**x, torch.exp2),
    "expm1": (ROWS, lambda x: x.exp() - 1, torch.expm1),
    "log1p": (ROWS, lambda x: (1 + x.abs()).log(), lambda x: x.abs().log1p()),
    "rsqrt": (ROWS, lambda x: 1 / x.abs().sqrt(), lambda x: x.abs().rsqrt()),
    "pow": (ROWS, lambda x: x * x * x, lambda x: x.pow(3)),
    "sigmoid": (ROWS, lambda x: 1 / (1 + (-x).exp()), torch.sigmoid),
    "tanh": (ROWS, lambda x: 2 / (1 + (-2 * x).exp()) - 1, torch.tanh),
    "gelu": (ROWS, lambda x: x * (1 + (x / 2**0.5).erf()) / 2, F.gelu),
    "wide_gelu": (ROWS, lambda x: 8 * x * (-8 * x / 2**0.5).erfc() / 2, lambda x: F.gelu(8 * x)),
    "silu": (ROWS, lambda x: x / (1 + (-x).exp()), F.silu),
    "mish": (ROWS, lambda x: x * (1 + x.exp()).log().tanh(), F.mish),
    "softplus": (ROWS, lambda x: (1 + x.exp()).log(), F.softplus),
    "elu": (ROWS, lambda x: torch.where(x > 0, x, x.exp() - 1), F.elu),
    "hardswish": (ROWS, lambda x: x * (x + 3).clamp(0, 6) / 6, F.hardswish),
    "glu": (ROWS, lambda x: x[:, :256] * x[:, 256:].sigmoid(), F.glu),
    "softmax": (ROWS, _softmax, lambda x: x.softmax(-1)),
    "wide_softmax": ([(1, 32768)], _softmax, lambda x: x.softmax(-1)),
    "log_softmax": (ROWS, lambda x: _softmax(x).log(), lambda x: x.log_softmax(-1)),
    "logsumexp": (ROWS, lambda x: x.exp().sum(-1).log(), lambda x: x.logsumexp(-1)),
    "sum": ([(512, 512)], lambda x: x.sum(0).sum(), torch.sum),
    "mean": ([(4096, 16)], lambda x: x.sum(0) / len(x), lambda x: x.mean(0)),
    "var": (ROWS, lambda x: (x * x).mean(-1) - x.mean(-1) ** 2, lambda x: x.var(-1, correction=0)),
    "norm": (ROWS, lambda x: (x * x).sum(-1).sqrt(), lambda x: x.norm(dim=-1)),
    "cumsum": (ROWS, lambda x: x @ x.new_ones(512, 512).triu(), lambda x: x.cumsum(-1)),
    "dot": ([(16384,), (16384,)], lambda a, b: (a * b).sum(), torch.dot),
    "matmul": ([(32, 1024), (1024, 32)], lambda a, b: (a[..., None] * b).sum(1), torch.matmul),
    "uneven_matmul": (
        [(32, 256), (256, 32), (32, 1)],
        lambda a, b, s: ((a * (2 * s).exp())[..., None] * b).sum(1),
        lambda a, b, s: (a * (2 * s).exp()) @ b,
    ),
    "bmm": (
        [(4, 16, 128), (4, 128, 16)],
        lambda a, b: (a[..., None] * b[:, None]).sum(2),
        torch.bmm,
    ),
    "linear": (
        [(16, 512), (64, 512), (64,)],
        lambda x, w, b: (x[:, None] * w).sum(-1) + b,
        F.linear,
    ),
    "conv2d": ([IMAGE, (8, 16, 3, 3)], _convolution, F.conv2d),
    "avg_pool2d": (
        [IMAGE],
        lambda x: x.unfold(2, 3, 3).unfold(3, 3, 3).sum((-1, -2)) / 9,
        lambda x: F.avg_pool2d(x, 3),
    ),
    "layer_norm": (ROWS, lambda x: _normalized(x, -1), lambda x: F.layer_norm(x, [512])),
    "group_norm": ([IMAGE], lambda x: _normalized(x, (1, 2, 3)), lambda x: F.group_norm(x, 1)),
    "batch_norm": (
        [IMAGE],
        lambda x: _normalized(x, (0, 2, 3)),
        lambda x: F.batch_norm(x, None, None, training=True),
    ),
    "rms_norm": (
        ROWS,
        lambda x: x / (x.square().mean(-1, keepdim=True) + 1e-6).sqrt(),
        lambda x: F.rms_norm(x, [512], eps=1e-6),
    ),
    "attention": ([(1, 2, 64, 64)] * 3, _attention, F.scaled_dot_product_attention),
    "causal_attention": (
        [(1, 2, 64, 64)] * 3,
        partial(_attention, is_causal=True),
        partial(F.scaled_dot_product_attention, is_causal=True),
    ),
    "cross_entropy": (
        ROWS,
        lambda x: -_softmax(x).log()[torch.arange(len(x)), _labels(x)].mean(),
        lambda x: F.cross_entropy(x, _labels(x)),
    ),
    "mse_loss": (PAIR, lambda a, b: (a - b).square().mean(), F.mse_loss),
    "cosine_similarity": (
        PAIR,
        lambda a, b: (a * b).sum(-1) / a.norm(dim=-1) / b.norm(dim=-1),
        F.cosine_similarity,
    ),
}


def _drawn(values: str, shape: Any) -> torch.Tensor:
    if values == "heavy_tailed":
        return torch.randn(shape) * torch.randn(shape).mul(0.5).exp()
    return torch.rand(shape) if values == "uniform" else torch.randn(shape)


@opbench.register
class Operator(opbench.Benchmark):
    def setup(
        self,
        op: str,
        dtype: torch.dtype,
        defined_in: Literal["dtype", "float64"],
        values: str = "normal",
    ) -> None:
        shapes, self.definition, self.operator = OPERATORS[op]
        self.inputs = [_drawn(values, shape).to(dtype) for shape in shapes]
        self.is_wide = defined_in == "float64"

    @opbench.variant(default=False)
    def reference(self) -> Call:
        given = self.inputs
        wide = [x.double() for x in given] if self.is_wide else given
        return lambda: self.definition(*wide).to(given[0].dtype)

    @opbench.variant(name="torch")
    def torch_default(self) -> Call:
        return partial(self.operator, *self.inputs)


@opbench.register
class Habits(opbench.Benchmark):
    def setup(self) -> None:
        self.x, self.w = torch.randn(64, 64), torch.randn(64, 64)
        self.out = torch.zeros(64, 64)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x * self.w.t()

    @opbench.variant
    def packs_an_input(self) -> Call:
        packed = self.w.t().contiguous()
        return lambda: self.x * packed

    @opbench.variant
    def packs_every_input_and_reuses_a_buffer(self) -> Call:
        x, w, out = self.x.numpy().copy(), self.w.numpy().T.copy(), np.empty((64, 64), "float32")
        return partial(np.multiply, x, w, out)

    @opbench.variant
    def packs_at_its_first_call(self) -> Call:
        packed: dict[str, torch.Tensor] = {}
        return lambda: self.x * packed.setdefault("w", self.w.t().contiguous())

    @opbench.variant
    def reuses_a_buffer_of_setups(self) -> Call:
        return lambda: torch.mul(self.x, self.w.t(), out=self.out)

    @opbench.variant
    def clears_its_accumulator(self) -> opbench.Timed:
        return opbench.Timed(lambda: self.out.addcmul_(self.x, self.w.t()), reset=self.out.zero_)

    @opbench.variant
    def works_in_place(self) -> Call:
        return lambda: self.x.mul_(self.w.t())

    @opbench.variant
    def works_in_place_on_a_copy(self) -> Call:
        return partial(self.x.clone().mul_, self.w.t())

    @opbench.variant
    def waits_for_its_thread(self) -> Call:
        pool = ThreadPoolExecutor(1)
        return lambda: pool.submit(torch.mul, self.x, self.w.t(), out=self.out).result()


@opbench.register
class Writes(opbench.Benchmark):
    """The reference updates a residual stream, and puts its output in a buffer."""

    def setup(self, rows: int = 16, dtype: torch.dtype = torch.bfloat16) -> None:
        self.x, self.stream, self.out = (torch.randn(rows, 256).to(dtype) for _ in range(3))

    @opbench.variant
    def reference(self) -> Call:
        return lambda: torch.softmax(self.stream.add_(self.x * 0.3), -1, out=self.out)

    @opbench.variant
    def fuses_and_needs_no_buffer(self) -> Call:
        return lambda: self.stream.add_(self.x, alpha=0.3).softmax(-1)


@opbench.register
class FusedQuantizer(opbench.Benchmark):
    """Without the reference's rounding to float16, a few bytes move by one."""

    def setup(self) -> None:
        self.x, self.weight = torch.randn(64, 2048).half(), torch.rand(2048).half()

    @opbench.variant
    def reference(self) -> Call:
        return lambda: ((self.x * self.weight).float() * 25).round().to(torch.int8)

    @opbench.variant
    def stays_in_float32(self) -> Call:
        return lambda: (self.x.float() * self.weight * 25).round().to(torch.int8)


@opbench.register
class Ties(opbench.Benchmark):
    def setup(self) -> None:
        self.x = torch.randn(8, 4096).bfloat16()

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x.sigmoid().argsort(descending=True, stable=True)[:, :40]

    @opbench.variant
    def breaks_them_otherwise(self) -> Call:
        return lambda: self.x.topk(40).indices


@opbench.register
class Views(opbench.Benchmark):
    def setup(self) -> None:
        self.x = torch.randn(64, 64)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x.t().clone()

    @opbench.variant
    def returns_a_view(self) -> Call:
        return self.x.t

    @opbench.variant
    def returns_a_view_of_a_copy(self) -> Call:
        return self.x.clone().t


@opbench.register
class Constants(opbench.Benchmark):
    def setup(self) -> None:
        self.x = np.zeros(256)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x + 1

    @opbench.variant
    def works_in_place_on_zeros(self) -> Call:
        return partial(np.add, self.x, 1, self.x)


@opbench.register
class Observer(opbench.Benchmark):
    def setup(self) -> None:
        self.x = torch.randn(4096)

    @opbench.variant
    def reference(self) -> Call:
        calls = itertools.count(1)
        return lambda: next(calls) * self.x.histc(16, -4, 4)

    @opbench.variant
    def keeps_counts(self) -> Call:
        counts = torch.zeros(16)
        return lambda: counts.add_(self.x.histc(16, -4, 4))


@opbench.register
class Peak(opbench.Benchmark):
    def setup(self) -> None:
        self.x = torch.randn(64, 64)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x.amax(0)

    @opbench.variant
    def keeps_a_running_maximum(self) -> Call:
        peak = torch.full([64], -torch.inf)
        return lambda: torch.maximum(peak, self.x.amax(0), out=peak)


@opbench.register
class Random(opbench.Benchmark):
    def setup(self) -> None:
        self.x = torch.randn(4096)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: torch.empty(4096).bernoulli_(0.5) * self.x * 2 + random.random()

    @opbench.variant
    def draws_random_numbers(self) -> Call:
        return lambda: F.dropout(self.x) + random.random()
