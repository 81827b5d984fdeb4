"""The benchmarks of `make test-gpu`."""

import os
from collections.abc import Callable
from functools import partial

import torch
from plain import Call, model, product

import opbench

PLANTS = os.environ.get("PLANTS", "").split()
OPERATORS: dict[str, Callable[..., object]] = {
    "mm": torch.mm,
    "add": torch.add,
    "hypot": torch.hypot,
    "max": torch.maximum,
}


@opbench.register
class Product(opbench.Benchmark):
    def setup(self, size: int, device: str) -> None:
        self.call = product(size, device)

    @opbench.variant
    def batched(self) -> Call:
        return self.call

    @opbench.variant
    def with_a_reset(self) -> opbench.Timed:
        return opbench.Timed(self.call, reset=lambda: None)


@opbench.register
class Planted(opbench.Benchmark):
    """A case is an operator and a size, as in mm256. A call runs it ten times, or eleven."""

    def setup(self, case: str, device: str) -> None:
        name = case.rstrip("0123456789")
        size = int(case.removeprefix(name))
        self.x, self.operator = torch.randn(size, size, device=device), OPERATORS[name]
        self.turns = range(11 if case in PLANTS else 10)

    @opbench.variant
    def only(self) -> Call:
        def call() -> None:
            for _ in self.turns:
                self.operator(self.x, self.x)

        return call


@opbench.register
class Compiled(opbench.Benchmark):
    def setup(self, size: int, mode: str, device: str) -> None:
        (self.model, self.x), self.mode = model(size, device), mode

    @opbench.variant(default=False)
    def reference(self) -> Call:
        return partial(self.model, self.x)

    @opbench.variant
    def compiled(self) -> Call:
        return partial(torch.compile(self.model, mode=self.mode), self.x)


@opbench.register
class Memory(opbench.Benchmark):
    """Where anything is planted, a call holds one more tensor of 4 MiB."""

    def setup(self, device: str) -> None:
        self.x = torch.randn(2**20, device=device)

    @opbench.variant
    def only(self) -> Call:
        return lambda: self.x.exp().neg() if PLANTS else self.x.exp().neg_()


@opbench.register
class Fault(opbench.Benchmark):
    def setup(self, device: str) -> None:
        self.x, self.beyond = torch.randn(8, device=device), torch.tensor([10**6], device=device)

    @opbench.variant
    def asserts(self) -> Call:
        return lambda: self.x[self.beyond]

    @opbench.variant
    def after(self) -> Call:
        return self.x.exp
