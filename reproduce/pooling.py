"""The pooling kernel with and without its path for windows that divide the input evenly."""

from functools import partial
from typing import Any

import torch

import opbench
from opbench.benchmarks._checks import check_quantized
from opbench.benchmarks._inputs import Layout, Shape
from opbench.benchmarks._quantized_input import Operand, on_qnnpack
from opbench.kernels import _tensors, reference


@opbench.register
class DivisiblePooling(opbench.Benchmark):
    """All but the reference go from a quantized torch tensor to a new one."""

    def setup(self, shape: Shape, output_size: int, layout: Layout) -> None:
        self.q, self.size = Operand.random(shape, "torch.quint8", layout), (output_size,) * 2

    @opbench.variant(name="reference", default=False)
    def in_numpy(self) -> Any:
        return partial(reference.adaptive_avg_pool2d, self.q.ours(), self.size)

    @opbench.variant
    def general(self) -> Any:
        return partial(_tensors.adaptive_avg_pool2d, self.q.torchs(), self.size, False)

    @opbench.variant
    def divisible(self) -> Any:
        return partial(_tensors.adaptive_avg_pool2d, self.q.torchs(), self.size, True)

    @opbench.variant(name="torch")
    def in_torch(self) -> Any:
        return partial(torch.nn.functional.adaptive_avg_pool2d, self.q.torchs(), self.size)

    @opbench.variant
    def torch_qnnpack(self) -> Any:
        return on_qnnpack(self.in_torch())

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        check_quantized(variant, actual, expected, off_by_one=1.0)
