"""Operators with two quantized inputs."""

from functools import partial
from typing import Any

import opbench

from ._inputs import ByteType, Layout, Shape
from ._onnx import CONTRIB, Model
from ._quantized_input import Operand, QuantizedBenchmark, as_quantized
from ._variants import Call, from_torch, peer


class BinaryBenchmark(QuantizedBenchmark):
    """With `broadcast`, the second input has one value per channel, as in squeeze-and-excite."""

    operator: str
    other: Operand
    scale: float
    off_by_one = 0.02

    def setup(
        self,
        shape: Shape,
        dtype: ByteType = "torch.quint8",
        layout: Layout = "contiguous",
        broadcast: bool = False,
    ) -> None:
        other = (*shape[:2], *[1] * len(shape[2:])) if broadcast else shape
        self.q = Operand.random(shape, dtype, layout)
        self.other = Operand.random(other, dtype, layout, scale=0.0371)
        self.result = (self.scale, self.q.zero_point + 10)

    def with_kernels(self, kernels: Any) -> Call:
        operator = getattr(kernels, self.operator)
        return partial(operator, self.operand(self.q), self.operand(self.other), *self.result)

    def with_torch(self) -> Call:
        operator = from_torch(f"torch.ops.quantized.{self.operator}")
        return partial(operator, self.q.torchs(), self.other.torchs(), *self.result)

    @peer
    def onnxruntime(self) -> Call:
        model = Model(self.q.values, self.other.values)
        inputs = [*self.q.in_model(model), *self.other.in_model(model, 1)]
        inputs += model.qparams(*self.result, self.q.values.dtype)
        model.add(f"QLinear{self.operator.title()}", *inputs, domain=CONTRIB)
        return model.timed(as_quantized(*self.result))

    def bytes_moved(self) -> tuple[int, int]:
        return self.q.values.numel() + self.other.values.numel(), self.q.values.numel()


@opbench.register
class QAdd(BinaryBenchmark):
    operator, scale, on_floats = "add", 0.0713, staticmethod(lambda a, b: a.add_(b))


@opbench.register
class QMul(BinaryBenchmark):
    operator, scale, on_floats = "mul", 0.1713, staticmethod(lambda a, b: a.mul_(b))
