"""Between float32 and the GGUF types, beside ggml and the gguf package."""

import ctypes
import importlib
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

import opbench

from ._checks import assert_same_bits
from ._inputs import Shape, floats
from ._variants import Call, KernelBenchmark, built_kernels, peer

Type = Literal["Q8_0", "Q4_0", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
_GGML_CODES = {"Q4_0": 2, "Q5_0": 6, "Q5_1": 7, "Q8_0": 8, "Q4_K": 12, "Q5_K": 13, "Q6_K": 14}


def _in_ggml(name: str, source: Tensor, like: Tensor, before: Any, after: Any) -> Call:
    """Calls name(*before, source, out, *after) in the library that comes with llama-quantize."""
    program = shutil.which("llama-quantize")
    libraries = program and sorted(Path(program).resolve().parents[1].glob("*/libggml-base.*"))
    if not libraries:
        raise opbench.Skip("it needs llama-quantize on the PATH, with its libggml-base")
    function = ctypes.CDLL(str(libraries[0]))[name]

    def call() -> Tensor:
        out = torch.empty_like(like)
        function(*map(ctypes.c_int64, (*before, source.data_ptr(), out.data_ptr(), *after)))
        return out

    return call


@opbench.register
class QuantizeGGUF(KernelBenchmark):
    torch_default = with_torch = None  # type: ignore[assignment]

    def setup(self, shape: Shape, type: Type, importance: bool = False) -> None:
        self.x, self.type = floats(list(shape)) * 0.02, type
        self.importance = torch.rand(shape[-1]) if importance else None
        self.data = built_kernels().quantize_gguf(self.x, type)

    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.quantize_gguf, self.given(self.x), self.type, self.importance)

    @peer
    def ggml(self) -> Call:
        length, weights = self.x.shape[-1], self.importance
        rows = (0, self.x.numel() // length, length, 0 if weights is None else weights.data_ptr())
        return _in_ggml("ggml_quantize_chunk", self.x, self.data, [_GGML_CODES[self.type]], rows)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        assert_same_bits(torch.as_tensor(actual), torch.as_tensor(expected))

    def bytes_moved(self) -> tuple[int, int]:
        return self.x.nbytes, self.data.nbytes


@opbench.register
class DequantizeGGUF(QuantizeGGUF):
    def with_kernels(self, kernels: Any) -> Call:
        return partial(kernels.dequantize_gguf, self.given(self.data), self.type)

    @peer
    def ggml(self) -> Call:
        return _in_ggml(f"dequantize_row_q{self.type[1:]}", self.data, self.x, [], [self.x.numel()])

    @peer
    def gguf(self) -> Call:
        try:
            gguf = importlib.import_module("gguf")
        except ImportError as error:
            raise opbench.Skip(f"it needs the gguf extra: {error}") from None
        return partial(gguf.dequantize, self.data.numpy(), gguf.GGMLQuantizationType[self.type])

    def bytes_moved(self) -> tuple[int, int]:
        return self.data.nbytes, self.x.nbytes
