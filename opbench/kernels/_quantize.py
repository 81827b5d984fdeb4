"""Between floats and quantized values."""

from typing import Any

from ._arguments import qtype_of
from ._quantized import Quantized
from ._runtime import native


def quantize_per_channel(
    x: Any, scales: Any, zero_points: Any, axis: int, dtype: object
) -> Quantized:
    """Quantize float32 `x` with one scale and zero point for each index along `axis`."""
    code = qtype_of(dtype).code
    return Quantized(*native.quantize_per_channel(x, scales, zero_points, axis, code))
