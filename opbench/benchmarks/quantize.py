"""Between floats and quantized values."""

from functools import partial
from typing import Any

import torch

import opbench

from ._checks import assert_identical, check_quantized
from ._compiled import Formula, FormulaBenchmark
from ._inputs import Device, Layout, QType, Shape, along, floats, require_cpu, shape_of, storage_of
from ._onnx import Model
from ._quantized_input import Operand, as_quantized, dequantized, quantized
from ._variants import Call, from_torch, peer

# Some torch versions add the zero point before rounding, which moves a few ties.
TIES = 1e-4


def channel_qparams(channels: int, dtype: str) -> tuple[torch.Tensor, torch.Tensor]:
    scales = (0.02 + 0.02 * torch.rand(channels)).double()
    return scales, torch.randint(-8, 8, [channels]) + 128 * (dtype == "torch.quint8")


def _byte_storage(dtype: str) -> torch.dtype:
    if dtype == "torch.qint32":
        raise opbench.Skip("ONNX Runtime has no qint32 with a zero point")
    return storage_of(dtype)


class QuantizeBenchmark(FormulaBenchmark):
    x: torch.Tensor
    dtype: QType

    def _in_onnx(self, scale: Any, zero_point: Any, axis: int | None) -> Call:
        model = Model(self.x)
        inputs = [*model.inputs, *model.qparams(scale, zero_point, _byte_storage(self.dtype))]
        model.add("QuantizeLinear", *inputs, axis=model.axis(axis or 0))
        return model.timed(as_quantized(scale, zero_point, axis))

    def _formula(self, reciprocal: Any, zero_point: Any, wrap: Any) -> Formula:
        call = partial(quantized, self.x, reciprocal, zero_point, storage_of(self.dtype))
        return call, lambda values: wrap(values.numpy())

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        check_quantized(variant, actual, expected, off_by_one=TIES)

    def bytes_moved(self) -> tuple[int, int]:
        return self.x.nbytes, self.x.numel() * storage_of(self.dtype).itemsize


@opbench.register
class QuantizePerChannel(QuantizeBenchmark):
    """The input is [batch,] [C,] M, N."""

    def setup(
        self,
        M: int,
        N: int,
        C: int | None = None,
        batch: int | None = None,
        axis: int = 0,
        dtype: QType = "torch.quint8",
        layout: Layout = "contiguous",
        device: Device = "cpu",
    ) -> None:
        require_cpu(device)
        self.x = floats(shape_of(batch=batch, C=C, M=M, N=N), layout=layout)
        self.axis, self.dtype = axis, dtype
        self.scales, self.zero_points = channel_qparams(self.x.shape[axis], dtype)

    def with_kernels(self, kernels: Any) -> Call:
        inputs = map(self.given, (self.x, self.scales, self.zero_points))
        return partial(kernels.quantize_per_channel, *inputs, self.axis, self.dtype)

    def with_torch(self) -> Call:
        axis = self.axis % self.x.ndim
        if not self.x.is_contiguous() and axis > 1:
            raise opbench.Skip("torch quantizes channels-last input along axis 0 or 1 only")
        arguments = (self.x, self.scales, self.zero_points, axis, from_torch(self.dtype))
        return partial(from_torch("torch.quantize_per_channel"), *arguments)

    @peer
    def onnxruntime(self) -> Call:
        qparams = (self.scales.numpy(), self.zero_points.numpy())
        return self._in_onnx(*qparams, axis=self.axis % self.x.ndim)

    def formula(self) -> Formula:
        axis = self.axis % self.x.ndim
        spread = partial(along, axis, self.x)
        wrap = as_quantized(self.scales.numpy(), self.zero_points.numpy(), axis)
        return self._formula(spread(1 / self.scales.float()), spread(self.zero_points.int()), wrap)


@opbench.register
class QuantizePerTensor(QuantizeBenchmark):
    def setup(
        self, shape: Shape, dtype: QType = "torch.quint8", layout: Layout = "contiguous"
    ) -> None:
        self.x, self.dtype = floats(list(shape), layout=layout), dtype
        self.qparams = (0.03, 125 if dtype == "torch.quint8" else -3)

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.quantize_per_tensor, self.given(self.x), *self.qparams, self.dtype)

    def with_torch(self) -> Call:
        quantize = from_torch("torch.quantize_per_tensor")
        return partial(quantize, self.x, *self.qparams, from_torch(self.dtype))

    @peer
    def onnxruntime(self) -> Call:
        return self._in_onnx(*self.qparams, axis=None)

    def formula(self) -> Formula:
        scale, zero_point = self.qparams
        return self._formula(1 / scale, zero_point, as_quantized(scale, zero_point))


@opbench.register
class Dequantize(FormulaBenchmark):
    """Per tensor, or per channel along `axis`."""

    def setup(
        self,
        shape: Shape,
        axis: int | None = None,
        dtype: QType = "torch.quint8",
        layout: Layout = "contiguous",
    ) -> None:
        self.q = Operand.random(shape, dtype, layout)
        self.axis = None if axis is None else range(len(shape))[axis]
        if axis is not None:
            self.scales, self.zero_points = channel_qparams(shape[axis], dtype)

    def _ours(self) -> Any:
        if self.axis is None:
            return self.q.ours()
        wrap = as_quantized(self.scales.numpy(), self.zero_points.numpy(), self.axis)
        return wrap(self.q.values.numpy())

    def _torchs(self) -> Any:
        from_torch(self.q.dtype)
        return self.q.torchs() if self.axis is None else self._ours().to_torch()

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.dequantize, self._torchs() if self.is_on_tensors else self._ours())

    def with_torch(self) -> Call:
        dequantize: Call = self._torchs().dequantize
        return dequantize

    @peer
    def onnxruntime(self) -> Call:
        model, q = Model(self.q.values), self._ours()
        inputs = [*model.inputs, *model.qparams(q.scale, q.zero_point, _byte_storage(self.q.dtype))]
        return model.add("DequantizeLinear", *inputs, axis=model.axis(q.axis or 0)).timed(
            lambda x: x
        )

    def formula(self) -> Formula:
        values, scale, zero_point, _ = self.q
        if self.axis is None:
            return partial(dequantized, values, scale, zero_point), torch.as_tensor
        qparams = (along(self.axis, values, x.float()) for x in (self.scales, self.zero_points))
        return partial(dequantized, values, *qparams), torch.as_tensor

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        assert_identical(torch.as_tensor(actual), torch.as_tensor(expected))

    def bytes_moved(self) -> tuple[int, int]:
        return self.q.values.nbytes, 4 * self.q.values.numel()
