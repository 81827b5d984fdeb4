"""A benchmark of your own. Run it with `opbench run examples/softmax.py`."""

from functools import partial

import torch

import opbench


@opbench.register
class Softmax(opbench.Benchmark):
    def setup(self, M: int, N: int, dtype: torch.dtype = torch.float32) -> None:
        self.x = torch.randn(M, N, dtype=dtype)

    @opbench.variant
    def reference(self):
        return lambda: self.x.exp() / self.x.exp().sum(-1, keepdim=True)

    @opbench.variant
    def optimized(self):
        return partial(torch.softmax, self.x, -1)
