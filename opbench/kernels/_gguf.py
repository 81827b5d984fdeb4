"""Between floats and the types of llama.cpp's GGUF files."""

from typing import Any

from ._arguments import is_traced, output_type
from ._block_calls import dequantize_gguf_now, quantize_gguf_now
from ._gguf_types import type_name

__all__ = ["dequantize_gguf", "quantize_gguf"]


def quantize_gguf(x: Any, type: object, importance: Any = None) -> Any:
    """ggml's bytes for each row of `x`. A K-quant may take an `importance` for each column."""
    if is_traced(x):
        from . import ops

        return ops.quantize_gguf(x.detach(), type_name(type), ops.detached(importance))
    return quantize_gguf_now(x, type_name(type), importance)


def dequantize_gguf(data: Any, type: object, dtype: object = "float32") -> Any:
    """The floats that rows of bytes stand for, as float32, bfloat16 or float16."""
    if is_traced(data):
        from . import ops

        return ops.dequantize_gguf(data, type_name(type), output_type(dtype))
    return dequantize_gguf_now(data, type_name(type), output_type(dtype))
