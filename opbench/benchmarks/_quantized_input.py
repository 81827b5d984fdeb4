"""The base of benchmarks whose input is already quantized."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch

import opbench

from ._checks import check_quantized
from ._compiled import Formula, FormulaBenchmark
from ._inputs import ByteType, Layout, Shape, floats, storage_of
from ._onnx import Model
from ._variants import Call, as_timed, from_torch, import_kernels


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


# Both formulas compile to quicker code than `quantized_decomposed`'s operators, which clamp floats.
def quantized(x: torch.Tensor, reciprocal: Any, zero_point: Any, storage: torch.dtype) -> Any:
    levels, limits = (x * reciprocal).round_().int().add_(zero_point), torch.iinfo(storage)
    return levels if storage == torch.int32 else levels.clamp_(limits.min, limits.max).to(storage)


def dequantized(values: torch.Tensor, scale: Any, zero_point: Any) -> Any:
    return values.float().sub_(zero_point).mul_(scale)


def _through_floats(function: Any, operands: list[Operand], scale: float, zero_point: int) -> Any:
    result = function(*(dequantized(*each[:3]) for each in operands))
    return quantized(result, 1 / scale, zero_point, operands[0].values.dtype)


class QuantizedBenchmark(FormulaBenchmark):
    on_floats: Any  # The operator as a function of float tensors, which it may change.
    other: Operand | None = None
    off_by_one = 0.0  # the share of values on which a peer may be one level off

    def setup(
        self, shape: Shape, dtype: ByteType = "torch.quint8", layout: Layout = "contiguous"
    ) -> None:
        self.q = Operand.random(shape, dtype, layout)

    def operand(self, q: Operand) -> Any:
        """A quantized input, as this variant passes it to the kernels."""
        return q.torchs() if self.is_on_tensors else q.ours()

    def formula(self) -> Formula:
        result: Any = self.with_kernels(import_kernels())()  # type: ignore[operator]
        qparams = (result.scale, result.zero_point)
        operands = [self.q] if self.other is None else [self.q, self.other]
        call = partial(_through_floats, self.on_floats, operands, *qparams)
        return call, lambda values: as_quantized(*qparams)(values.numpy())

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
