"""Operators with one quantized input."""

from functools import partial
from typing import Any

import torch

import opbench

from ._checks import check_quantized
from ._inputs import ByteType, Layout, Shape
from ._onnx import CONTRIB, Model
from ._quantized_input import Operand, QuantizedBenchmark, as_quantized
from ._variants import Call, from_torch, import_kernels, peer


class ScalarBenchmark(QuantizedBenchmark):
    operator: str

    def setup(  # type: ignore[override]
        self,
        shape: Shape,
        c: float,
        dtype: ByteType = "torch.quint8",
        layout: Layout = "contiguous",
    ) -> None:
        self.q, self.c = Operand.random(shape, dtype, layout), c

    def on_floats(self, x: torch.Tensor) -> torch.Tensor:
        on_grid = round(self.c / self.q.scale) * self.q.scale
        return x.add_(on_grid) if self.operator == "add_scalar" else x.mul_(self.c)

    def with_kernels(self, kernels: Any) -> Call:
        return partial(getattr(kernels, self.operator), self.operand(self.q), self.c)

    def with_torch(self) -> Call:
        return partial(from_torch(f"torch.ops.quantized.{self.operator}"), self.q.torchs(), self.c)

    @peer
    def onnxruntime(self) -> Call:
        """It has no scalar operators, so this is the two-input one with a constant."""
        result = getattr(import_kernels().reference, self.operator)(self.q.ours(), self.c)
        model, storage = Model(self.q.values), self.q.values.dtype
        # The constant is one step from its zero point. Addition rounds it to the input's grid.
        size = (
            round(self.c / self.q.scale) * self.q.scale if self.operator == "add_scalar" else self.c
        )
        constant = [
            model.constant(1 + (size > 0) - (size < 0), storage),
            *model.qparams(abs(size) or 1, 1, storage),
        ]
        qparams = (result.scale, result.zero_point)
        inputs = [*self.q.in_model(model), *constant, *model.qparams(*qparams, storage)]
        model.add(f"QLinear{self.operator[:3].title()}", *inputs, domain=CONTRIB)
        return model.timed(as_quantized(*qparams))

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        check_quantized(variant, actual, expected, 0.02 if variant == "onnxruntime" else 0)


@opbench.register
class QAddScalar(ScalarBenchmark):
    """With this input, c = 1 only moves the zero point and copies; c = 3 requantizes."""

    operator = "add_scalar"


@opbench.register
class QMulScalar(ScalarBenchmark):
    """A positive c copies, and a negative one mirrors the values."""

    operator = "mul_scalar"


class ClampingBenchmark(QuantizedBenchmark):
    def torch_qnnpack(self) -> Call:
        if not self.q.values.is_contiguous():
            raise opbench.Skip("on qnnpack, torch's relu6 misplaces channels-last values")
        return super().torch_qnnpack()


@opbench.register
class QRelu6(ClampingBenchmark):
    on_floats = staticmethod(lambda x: x.clamp_(0, 6))

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.relu6, self.operand(self.q))

    def with_torch(self) -> Call:
        return partial(from_torch("torch.ops.quantized.relu6"), self.q.torchs())

    @peer
    def onnxruntime(self) -> Call:
        model, (values, scale, zero_point, _) = Model(self.q.values), self.q
        ends = [zero_point, zero_point + round(6 / scale)]
        model.add("Clip", *model.inputs, *(model.constant(end, values.dtype) for end in ends))
        return model.timed(as_quantized(scale, zero_point))


@opbench.register
class QSigmoid(QuantizedBenchmark):
    on_floats = staticmethod(torch.sigmoid_)
    off_by_one = 1.0

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.sigmoid, self.operand(self.q))

    def with_torch(self) -> Call:
        return partial(torch.sigmoid, self.q.torchs())

    @peer
    def onnxruntime(self) -> Call:
        model, storage = Model(self.q.values), self.q.values.dtype
        result = (1 / 256, torch.iinfo(storage).min)
        inputs = [*self.q.in_model(model), *model.qparams(*result, storage)]
        return model.add("QLinearSigmoid", *inputs, domain=CONTRIB).timed(as_quantized(*result))


@opbench.register
class QHardswish(ClampingBenchmark):
    """x * relu6(x + 3) / 6, as the four operators that an eager-mode model calls."""

    on_floats = staticmethod(torch.nn.functional.hardswish)
    off_by_one = 1.0

    def _product(self) -> tuple[float, int]:
        return 0.25, self.q.zero_point - 20

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.hardswish, self.operand(self.q), *self._product())

    def with_torch(self) -> Call:
        q, (scale, zero_point) = self.q.torchs(), self._product()
        add_scalar, relu6, mul, mul_scalar = (
            from_torch(f"torch.ops.quantized.{name}")
            for name in ("add_scalar", "relu6", "mul", "mul_scalar")
        )
        return lambda: mul_scalar(mul(q, relu6(add_scalar(q, 3.0)), scale, zero_point), 1 / 6)
