"""Between float32 and the GGUF types, beside ggml and the gguf package."""

import ctypes
import importlib
import shutil
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch

import opbench

from ._checks import assert_same_bits
from ._inputs import Shape, floats
from ._variants import Call, KernelBenchmark, built_kernels, peer

Type = Literal["Q8_0", "Q4_0", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
_GGML_CODES = {"Q4_0": 2, "Q5_0": 6, "Q5_1": 7, "Q8_0": 8, "Q4_K": 12, "Q5_K": 13, "Q6_K": 14}


def _in_ggml(out: torch.Tensor, name: str, *arguments: Any) -> Call:
    """A call that writes `out`, into the library that is installed with llama-quantize."""
    program = shutil.which("llama-quantize")
    libraries = (
        sorted(Path(program).resolve().parents[1].glob("*/libggml-base.*")) if program else []
    )
    if not libraries:
        raise opbench.Skip("it needs llama-quantize on the PATH, with its libggml-base")
    numbers = (it.data_ptr() if isinstance(it, torch.Tensor) else it or 0 for it in arguments)
    call = partial(ctypes.CDLL(str(libraries[0]))[name], *map(ctypes.c_int64, numbers))
    return lambda: (call(), out)[1]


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
        out, length = torch.empty_like(self.data), self.x.shape[-1]
        rows = (0, self.x.numel() // length, length, self.importance)
        return _in_ggml(out, "ggml_quantize_chunk", _GGML_CODES[self.type], self.x, out, *rows)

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
        out = torch.empty_like(self.x)
        return _in_ggml(out, f"dequantize_row_q{self.type[1:]}", self.data, out, out.numel())

    @peer
    def gguf(self) -> Call:
        try:
            gguf = importlib.import_module("gguf")
        except ImportError as error:
            raise opbench.Skip(f"it needs the gguf extra: {error}") from None
        return partial(gguf.dequantize, self.data.numpy(), gguf.GGMLQuantizationType[self.type])

    def bytes_moved(self) -> tuple[int, int]:
        return self.data.nbytes, self.x.nbytes
