"""Between floats and the block formats. Every variant works on torch's tensors."""

import importlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import torch

import opbench

from ._checks import assert_same_bits
from ._compiled import compiled
from ._inputs import Shape, floats
from ._variants import Call, KernelBenchmark, import_kernels, peer

Format = Literal[
    "int8", "int4", "uint8", "uint4", "fp8_e4m3", "fp8_e5m2", "mxfp8", "mxfp4", "nvfp4"
]

# Compiled code does not round each step to the input's type, so it chooses some other values.
COMPILED_ERROR_ALLOWED = 1.02


class BlocksBenchmark(KernelBenchmark):
    """Torch itself has none of these formats, so the peer is torchao."""

    torch_default = None  # type: ignore[assignment]

    def setup(
        self,
        shape: Shape,
        format: Format,
        block: int | None = None,
        dtype: torch.dtype = torch.bfloat16,
        scaling: Literal["floor", "rceil"] = "floor",
        tensor_scale: float | None = None,
    ) -> None:
        self.x, self.dtype, self.format = floats(list(shape)).to(dtype), dtype, format
        self.scaling, self.tensor_scale = scaling, tensor_scale
        # One row shows the format's default block, and how many bytes a row takes.
        self.block = block
        row = self._quantizing(import_kernels().reference, self.x.view(-1, shape[-1])[0])()
        self.block = shape[-1] // row.scales.numel()
        self.packed_bytes = self.x.numel() // shape[-1] * _bytes_in(row, format)

    @peer
    def torchao(self) -> Call:
        return self.with_torch()

    def _quantizing(self, kernels: Any, x: torch.Tensor) -> Any:
        options = {"scaling": self.scaling, "tensor_scale": self.tensor_scale}
        return partial(kernels.quantize_blocks, x, self.format, self.block, **options)

    def _torchao(self) -> tuple[Any, torch.Tensor | None]:
        """Returns its functions, and the tensor's scale as they take it."""
        try:
            functions = importlib.import_module("._torchao", __package__)
        except ImportError as error:
            raise opbench.Skip(f"it needs the torchao extra: {error}") from None
        return functions, None if self.tensor_scale is None else torch.tensor(self.tensor_scale)


@opbench.register
class QuantizeBlocks(BlocksBenchmark):
    def with_kernels(self, kernels: Any) -> Call:
        call: Call = self._quantizing(kernels, self.x)
        return call

    def with_torch(self) -> "partial[Any]":
        torchao, tensor_scale = self._torchao()
        if self.format.startswith(("mx", "nv")) and self.dtype == torch.float16:
            raise opbench.Skip(f"torchao has no {self.format} from float16")
        arguments = (self.x, self.format, self.block, self.scaling, tensor_scale)
        return partial(torchao.quantize, *arguments)

    @peer
    def compiled(self) -> Call:
        if self.format.startswith("mx") and self.scaling == "floor":
            quantize = self._torchao()[0].quantize_mx_for_compiler
            return compiled(quantize, self.x, self.format, self.block)
        eager = self.with_torch()
        return compiled(eager.func, *eager.args)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        if variant != "compiled":
            for part, wanted in zip(actual, expected, strict=True):
                # Torchao drops the scales' last axis where a block is a row.
                assert_same_bits(*(it if it is None else it.flatten() for it in (part, wanted)))
            return
        values, scales, zero_points = actual
        scales = scales.view(expected.scales.dtype)
        theirs = replace(expected, values=values, scales=scales, zero_points=zero_points)
        error, usual = self._squared_error(theirs), self._squared_error(expected)
        chance = 2 / self.x.numel() ** 0.5  # Over few values, two good roundings differ by more.
        if not error <= (COMPILED_ERROR_ALLOWED + chance) * usual:
            raise AssertionError(f"its squared error is {error:.3g}, the reference's {usual:.3g}")

    def _squared_error(self, blocks: Any) -> float:
        restored = import_kernels().reference.dequantize_blocks(blocks, torch.float32)
        return float((restored - self.x).square().mean())

    def bytes_moved(self) -> tuple[int, int]:
        return self.x.nbytes, self.packed_bytes


@opbench.register
class DequantizeBlocks(BlocksBenchmark):
    """`dtype` is that of the output, and of the floats that were quantized."""

    def _blocks(self) -> Any:
        # The reference takes seconds on a large input, and set-up runs many times.
        try:
            return self._quantizing(import_kernels(), self.x)()
        except ImportError:
            return self._quantizing(import_kernels().reference, self.x)()

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.dequantize_blocks, self._blocks(), self.dtype)

    def with_torch(self) -> "partial[Any]":
        torchao, tensor_scale = self._torchao()
        arguments = (tuple(self._blocks()), self.format, self.block, self.dtype, tensor_scale)
        return partial(torchao.dequantize, *arguments)

    @peer
    def compiled(self) -> Call:
        if self.format.startswith("mx"):
            values, scales, _ = self._blocks()
            dequantize = self._torchao()[0].dequantize_mx_for_compiler
            return compiled(dequantize, values, scales.view(torch.uint8), self.dtype)
        eager = self.with_torch()
        return compiled(eager.func, *eager.args)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        assert_same_bits(actual, expected)

    def bytes_moved(self) -> tuple[int, int]:
        return self.packed_bytes, self.x.nbytes


def _bytes_in(parts: Iterable[Any], format: Format) -> int:
    """The zero points of a symmetric format are all 0, so nothing needs to move them."""
    values, scales, zero_points = parts
    return int(values.nbytes + scales.nbytes + (zero_points.nbytes if "uint" in format else 0))
