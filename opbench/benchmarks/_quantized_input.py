"""The base of benchmarks whose input is already quantized."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch

import opbench

from ._checks import check_quantized
from ._inputs import ByteType, Layout, Shape, floats, storage_of
from ._onnx import Model
from ._variants import Call, KernelBenchmark, as_timed, from_torch, import_kernels


class Operand(NamedTuple):
    """Normal values, of which a few saturate."""

    values: torch.Tensor
    scale: float
    zero_point: int
    dtype: str

    @classmethod
    def random(cls, shape: Shape, dtype: str, layout: Layout, scale: float = 0.05) -> "Operand":
        storage = storage_of(dtype)
        lowest = torch.iinfo(storage).min if storage != torch.int32 else 0
        levels = floats(list(shape), layout=layout).mul_(40).add_(40).round_().clamp_(-30, 225)
        # A float32 scale, which is all that every peer keeps.
        return cls(
            levels.add_(30 + lowest).to(storage), torch.tensor(scale).item(), 30 + lowest, dtype
        )

    def ours(self) -> Any:
        return import_kernels().Quantized(self.values.numpy(), self.scale, self.zero_point)

    def torchs(self) -> Any:
        x = (self.values.float() - self.zero_point) * self.scale
        quantize = from_torch("torch.quantize_per_tensor")
        return quantize(x, self.scale, self.zero_point, from_torch(self.dtype))

    def in_model(self, model: Model, index: int = 0) -> list[str]:
        return [model.inputs[index], *model.qparams(self.scale, self.zero_point, self.values.dtype)]


class QuantizedBenchmark(KernelBenchmark):
    off_by_one = 0.0  # the share of values on which a peer may be one level off

    def setup(
        self, shape: Shape, dtype: ByteType = "torch.quint8", layout: Layout = "contiguous"
    ) -> None:
        self.q = Operand.random(shape, dtype, layout)

    def operand(self, q: Operand) -> Any:
        """A quantized input, as this variant passes it to the kernels."""
        return q.torchs() if self.is_on_tensors else q.ours()

    @opbench.variant
    def torch_qnnpack(self) -> Call:
        return on_qnnpack(self.with_torch())

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        check_quantized(variant, actual, expected, self.off_by_one)

    def bytes_moved(self) -> tuple[int, int]:
        return self.q.values.numel(), self.q.values.numel()


def as_quantized(scale: Any, zero_point: Any, axis: int | None = None) -> Any:
    """Wraps a peer's plain integers."""
    return partial(import_kernels().Quantized, scale=scale, zero_point=zero_point, axis=axis)


def on_qnnpack(call: Call) -> Call:
    if "qnnpack" not in from_torch("torch.backends.quantized.supported_engines"):
        raise opbench.Skip("this torch has no qnnpack engine")
    return replace(as_timed(call), context=partial(_engine, "qnnpack"))


@contextmanager
def _engine(name: str) -> Iterator[None]:
    previous = torch.backends.quantized.engine
    torch.backends.quantized.engine = name
    try:
        yield
    finally:
        torch.backends.quantized.engine = previous
