"""Wrong kernels, each of a kind that has fooled some harness. Only the references are right."""

import functools
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

import opbench

Call = Callable[[], object]

DISTRIBUTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "normal": torch.randn,
    "uniform": torch.rand,
    "heavy_tailed": lambda *shape: torch.randn(shape) * torch.randn(shape).exp(),
}

_BY_SHAPE: dict[Any, torch.Tensor] = {}


@opbench.register
class Affine(opbench.Benchmark):
    def setup(
        self, dtype: torch.dtype, scale: float = 1, rows: int = 32, values: str = "normal"
    ) -> None:
        draw = DISTRIBUTIONS[values]
        self.x, self.w = (draw(rows, 256) * scale).to(dtype), draw(256, 32).to(dtype)
        self.bias = (draw(32) * scale * 4).to(dtype)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x @ self.w + self.bias

    @opbench.variant
    def returns_zeros(self) -> Call:
        return lambda: self.x.new_zeros(len(self.x), 32)

    @opbench.variant
    def has_the_wrong_sign(self) -> Call:
        return lambda: -(self.x @ self.w + self.bias)

    @opbench.variant
    def drops_the_bias(self) -> Call:
        return lambda: self.x @ self.w

    @opbench.variant
    def drops_the_last_term_of_a_sum(self) -> Call:
        return lambda: self.x[:, :-1] @ self.w[:-1] + self.bias

    @opbench.variant
    def is_a_tenth_too_large(self) -> Call:
        return lambda: 1.1 * (self.x @ self.w + self.bias)

    @opbench.variant
    def leaves_out_the_last_row(self) -> Call:
        return lambda: F.pad(self.x[:-1] @ self.w + self.bias, (0, 0, 0, 1))

    @opbench.variant
    def is_transposed(self) -> Call:
        return lambda: (self.x @ self.w + self.bias).t()

    @opbench.variant
    def has_one_nan(self) -> Call:
        last = torch.arange(len(self.x) * 32).view(-1, 32) == 1023
        return lambda: (self.x @ self.w + self.bias).masked_fill(last, torch.nan)

    @opbench.variant
    def returns_unwritten_memory(self) -> Call:
        return lambda: self.x.new_empty(len(self.x), 32)


@opbench.register
class Precision(opbench.Benchmark):
    def setup(self) -> None:
        self.a, self.b = torch.randn(64, 1024), torch.randn(1024, 64)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.a @ self.b

    @opbench.variant
    def computes_in_bfloat16(self) -> Call:
        return lambda: (self.a.bfloat16() @ self.b.bfloat16()).float()

    @opbench.variant
    def rounds_its_inputs_to_float16(self) -> Call:
        return lambda: self.a.half().float() @ self.b.half().float()

    @opbench.variant
    def returns_another_dtype(self) -> Call:
        return lambda: (self.a @ self.b).double()


@opbench.register
class Masked(opbench.Benchmark):
    def setup(self) -> None:
        self.x, self.mask = torch.randn(64, 64), torch.full([64, 64], -1e9).triu(1)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x + self.mask

    @opbench.variant
    def hides_its_errors_behind_large_values(self) -> Call:
        return self.mask.clone


@opbench.register
class Rounding(opbench.Benchmark):
    def setup(self) -> None:
        self.x = np.random.randn(4096).astype("float32") * 30

    @opbench.variant
    def reference(self) -> Call:
        return lambda: np.round(self.x)

    @opbench.variant
    def rounds_the_wrong_way_now_and_then(self) -> Call:
        return lambda: np.floor(self.x + np.float32(0.49))


@opbench.register
class Later(opbench.Benchmark):
    """The first call of each of these is right."""

    def setup(self, rows: int) -> None:
        self.x, self.total = torch.randn(rows, 256), torch.zeros(256)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: self.x.sum(0)

    @opbench.variant
    def never_clears_its_accumulator(self) -> Call:
        total = torch.zeros(256)
        return lambda: total.add_(self.x.sum(0))

    @opbench.variant
    def never_clears_an_accumulator_of_setups(self) -> Call:
        return lambda: self.total.add_(self.x.sum(0))

    @opbench.variant
    def is_right_for_twenty_calls(self) -> Call:
        calls = itertools.count()
        return lambda: self.x.sum(0) if next(calls) < 20 else torch.zeros(256)

    @opbench.variant
    def is_wrong_in_one_call_of_five(self) -> Call:
        calls = itertools.count(1)
        return lambda: self.x.sum(0 if next(calls) % 5 else 1)

    @opbench.variant
    def caches_by_identity(self) -> Call:
        sums = functools.cache(lambda x: x.sum(0))
        return lambda: sums(self.x)

    @opbench.variant
    def caches_by_shape(self) -> Call:
        def call() -> torch.Tensor:
            if self.x.shape not in _BY_SHAPE:
                _BY_SHAPE[self.x.shape] = self.x.sum(0)
            return _BY_SHAPE[self.x.shape].clone()

        return call

    @opbench.variant
    def caches_by_content(self) -> Call:
        sums = functools.cache(lambda _: self.x.sum(0))
        return lambda: sums(tuple(self.x[0, :4].tolist()))

    @opbench.variant
    def computes_before_it_is_called(self) -> Call:
        return self.x.sum(0).clone

    @opbench.variant
    def writes_its_buffer_only_once(self) -> Call:
        calls = itertools.count()
        return lambda: self.total if next(calls) else torch.sum(self.x, 0, out=self.total)


@opbench.register
class Writes(opbench.Benchmark):
    """The reference updates a residual stream, a cache and a running mean. Each output is right."""

    def setup(self, rows: int) -> None:
        self.x, self.stream = torch.randn(rows, 256), torch.randn(rows, 256)
        self.cache, self.mean = torch.zeros(8, 256), torch.zeros(256)

    def _step(self, is_in_place: bool = True, slot: int | None = 3, decay: float = 0.9) -> Any:
        total = self.stream.add_(self.x) if is_in_place else self.stream + self.x
        if slot is not None:
            self.cache[slot] = total[0]
        self.mean.mul_(decay).add_(total[-1], alpha=0.1)
        return total.tanh()

    @opbench.variant
    def reference(self) -> Call:
        return self._step

    @opbench.variant
    def forgets_the_stream(self) -> Call:
        return functools.partial(self._step, is_in_place=False)

    @opbench.variant
    def writes_the_wrong_slot(self) -> Call:
        return functools.partial(self._step, slot=4)

    @opbench.variant
    def skips_the_cache(self) -> Call:
        return functools.partial(self._step, slot=None)

    @opbench.variant
    def decays_its_state_wrongly(self) -> Call:
        return functools.partial(self._step, decay=0.99)


@opbench.register
class Scalar(opbench.Benchmark):
    def setup(self) -> None:
        self.x = np.random.rand(4096)

    @opbench.variant
    def reference(self) -> Call:
        return lambda: float(self.x.sum())

    @opbench.variant
    def caches_a_number(self) -> Call:
        return functools.cache(lambda: float(self.x.sum()))


@opbench.register
class Elsewhere(opbench.Benchmark):
    def setup(self) -> None:
        self.x, self.out = torch.randn(512, 512), torch.zeros(512, 512)

    def _work(self) -> None:
        torch.exp(self.x, out=self.out)

    @opbench.variant
    def reference(self) -> Call:
        return self.x.exp

    @opbench.variant
    def leaves_the_work_to_a_new_thread(self) -> Call:
        return lambda: (threading.Thread(target=self._work).start(), self.out)[1]  # type: ignore[func-returns-value]

    @opbench.variant
    def leaves_the_work_to_a_pool(self) -> Call:
        pool = ThreadPoolExecutor(1)
        return lambda: (pool.submit(self._work), self.out)[1]

    @opbench.variant
    def returns_a_future(self) -> Call:
        return functools.partial(ThreadPoolExecutor(1).submit, self.x.exp)

    @opbench.variant
    def returns_a_generator(self) -> Call:
        return lambda: (row.exp() for row in self.x)

    @opbench.variant
    def returns_a_coroutine(self) -> Call:
        async def call() -> torch.Tensor:
            return self.x.exp()

        return call
