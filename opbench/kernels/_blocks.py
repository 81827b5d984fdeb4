"""Between floats and the block formats."""

from typing import Any

from ._arguments import is_traced
from ._block_calls import dequantize_now, quantize_now
from ._block_formats import Block, Blocks

__all__ = ["dequantize_blocks", "quantize_blocks"]


def quantize_blocks(
    x: Any,
    format: str,
    block: Block = None,
    *,
    scaling: str = "floor",
    tensor_scale: Any = None,
    packed: bool = False,
    scale_dtype: object = None,
    scales: Any = None,
    zero_points: Any = None,
) -> Blocks:
    """Gives each block a scale of its own, or uses the caller's `scales`. A tensor gives tensors.

    A block is a length along the last axis, or (rows, columns). `scaling` is for the MX formats,
    `tensor_scale` for nvfp4, `packed` for int4 and uint4, and `scale_dtype` for the integers.
    """
    arguments = (format, block, scaling, tensor_scale, packed, scale_dtype, scales, zero_points)
    if is_traced(x):
        from . import ops

        return ops.traced_quantize_blocks(x, *arguments)
    return quantize_now(x, *arguments)


def dequantize_blocks(blocks: Blocks, dtype: object = "float32") -> Any:
    """The floats that `blocks` stand for, as float32, bfloat16 or float16."""
    if isinstance(blocks, Blocks) and is_traced(blocks.values):
        from . import ops

        return ops.traced_dequantize_blocks(blocks, dtype)
    return dequantize_now(blocks, dtype)
