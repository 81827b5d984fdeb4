"""Compiles as long on both sides, or with half as many layers again on head."""

import os

import torch

import opbench


@opbench.register
class Layers(opbench.Benchmark):
    def setup(self, layers: int, grows: bool):
        self.x = torch.randn(8, 8)
        self._count = [layers * 3 // 2 if grows and os.environ.get("CHANGED") else layers]

    @opbench.variant
    def compiled(self):
        def stack(x, count=self._count[0]):
            for _ in range(count):
                x = x.t().t()
            return x + 1

        step = torch.compile(stack, backend="aot_eager")
        return lambda: step(self.x)
