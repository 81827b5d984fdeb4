"""Adaptive average pooling."""

import math
from functools import partial
from typing import Any

import torch

import opbench

from ._inputs import ByteType, Layout, Shape
from ._onnx import CONTRIB, Model
from ._quantized_input import Operand, QuantizedBenchmark, as_quantized
from ._variants import Call, peer


@opbench.register
class QAdaptiveAvgPool2d(QuantizedBenchmark):
    off_by_one = 1.0  # peers break ties in their own ways, and small windows are full of ties

    def setup(  # type: ignore[override]
        self,
        shape: Shape,
        output_size: int | tuple[int, int],
        dtype: ByteType = "torch.quint8",
        layout: Layout = "contiguous",
    ) -> None:
        self.q, self.size = Operand.random(shape, dtype, layout), output_size
        self.sides = (output_size,) * 2 if isinstance(output_size, int) else output_size
        self.on_floats = partial(torch.nn.functional.adaptive_avg_pool2d, output_size=output_size)

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.adaptive_avg_pool2d, self.operand(self.q), self.size)

    def with_torch(self) -> Call:
        return partial(torch.nn.functional.adaptive_avg_pool2d, self.q.torchs(), self.size)

    @peer
    def onnxruntime(self) -> Call:
        pairs = list(zip(self.q.values.shape[-2:], self.sides, strict=True))
        if any(side % size for side, size in pairs):
            raise opbench.Skip("ONNX Runtime has no pooling with uneven windows")
        model, window = Model(self.q.values), [side // size for side, size in pairs]
        x, *qparams = self.q.in_model(model)
        options = {"domain": CONTRIB, "channels_last": int(model.is_nhwc)}
        if max(self.sides) > 1:
            options |= {"kernel_shape": window, "strides": window}
        operator = "QLinearAveragePool" if max(self.sides) > 1 else "QLinearGlobalAveragePool"
        model.add(operator, x, *qparams, *qparams, **options)
        return model.timed(as_quantized(self.q.scale, self.q.zero_point))

    def bytes_moved(self) -> tuple[int, int]:
        return self.q.values.numel(), math.prod([*self.q.values.shape[:-2], *self.sides])
