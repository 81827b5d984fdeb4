"""Between floats and quantized values."""

from functools import partial
from typing import Any

import torch

import opbench

from ._checks import check_quantized
from ._inputs import Device, Layout, QType, floats, require_cpu, shape_of
from ._variants import Call, KernelBenchmark, from_torch

# Some torch versions add the zero point before rounding, which moves a few ties.
TIES = 1e-4


@opbench.register
class QuantizePerChannel(KernelBenchmark):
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
        channels = self.x.shape[axis]
        self.scales = (0.02 + 0.02 * torch.rand(channels)).double()
        self.zero_points = torch.randint(-8, 8, [channels]) + 128 * (dtype == "torch.quint8")

    def with_kernels(self, kernels: Any) -> Call:
        arrays = (tensor.numpy() for tensor in (self.x, self.scales, self.zero_points))
        return partial(kernels.quantize_per_channel, *arrays, self.axis, self.dtype)

    def with_torch(self) -> Call:
        axis = self.axis % self.x.ndim
        if not self.x.is_contiguous() and axis > 1:
            raise opbench.Skip("torch quantizes channels-last input along axis 0 or 1 only")
        arguments = (self.x, self.scales, self.zero_points, axis, from_torch(self.dtype))
        return partial(from_torch("torch.quantize_per_channel"), *arguments)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        check_quantized(variant, actual, expected, off_by_one=TIES)

    def bytes_moved(self) -> int:
        return self.x.numel() * (8 if self.dtype == "torch.qint32" else 5)
