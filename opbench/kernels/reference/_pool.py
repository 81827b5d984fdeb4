"""Adaptive average pooling: exactly rne(sum / count) over each window."""

import numpy as np

from .._arguments import Array, OutputSize, pooled_size
from .._quantized import Quantized, QuantizedLike
from ._checks import byte_tensor

__all__ = ["adaptive_avg_pool2d"]


def adaptive_avg_pool2d(q: QuantizedLike, output_size: OutputSize) -> Quantized:
    q, _ = byte_tensor(q)
    height, width = pooled_size(q.values, output_size)
    row_sums, heights = _window_sums(q.values.astype(np.int64), -2, height)
    sums, widths = _window_sums(row_sums, -1, width)
    counts = np.outer(heights, widths)
    quotient, rest = np.divmod(sums, counts)
    means = (quotient + (2 * rest + quotient % 2 > counts)).astype(q.values.dtype, order="C")
    dense = q.values.copy(order="K")
    if np.moveaxis(dense, -3, -1).flags.c_contiguous and not dense.flags.c_contiguous:
        means = np.moveaxis(np.ascontiguousarray(np.moveaxis(means, -3, -1)), -1, -3)
    return Quantized(means, q.scale, q.zero_point)


def _window_sums(values: Array, axis: int, windows: int) -> tuple[Array, Array]:
    """Window i is [floor(i * n / windows), ceil((i + 1) * n / windows))."""
    length, index = values.shape[axis], np.arange(windows)
    starts, ends = index * length // windows, -(-(index + 1) * length // windows)
    totals = np.insert(np.cumsum(values, axis), 0, 0, axis)
    return totals.take(ends, axis) - totals.take(starts, axis), ends - starts
