"""Argument checks, with the same outcomes as the C++ ones."""

import operator
from typing import Any

import numpy as np

from .._arguments import Array, QType, qtype_stored_as, require_floats, to_numpy
from .._quantized import Quantized, QuantizedLike, as_quantized


def float32_input(x: Any) -> Array:
    array = to_numpy(x)
    require_floats(array.dtype.name)
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN would warn.
        return array.astype(np.float32, copy=False)


def observable(x: Any) -> Array:
    values = float32_input(x)
    if np.isnan(values).any():
        raise ValueError("cannot observe NaN")
    return values


def real(number: Any) -> float:
    if isinstance(number, str | bytes):
        raise TypeError(f"must be real number, not {type(number).__name__}")
    return float(number)


def tensor_qparams(scale: Any, zero_point: Any, qtype: QType) -> tuple[float, int]:
    scale, zero_point = real(scale), real(zero_point)
    check_qparams([scale], [zero_point], qtype)
    return scale, int(zero_point)


def byte_tensor(q: QuantizedLike) -> tuple[Quantized, QType]:
    q = as_quantized(q)
    if q.axis is not None:
        raise ValueError("expected values quantized per tensor, not per channel")
    values = to_numpy(q.values)
    if (qtype := qtype_stored_as(values)).name == "qint32":
        raise TypeError("expected quint8 or qint8 values, not qint32")
    return Quantized(values, *tensor_qparams(q.scale, q.zero_point, qtype)), qtype


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise ValueError(f"axis {axis} is out of range for {rank} dimensions")
    return operator.index(axis) % rank


def check_qparams(scales: Any, zero_points: Any, qtype: QType) -> None:
    with np.errstate(all="ignore"):
        narrow = np.asarray(scales, np.float32)
        usable = np.isfinite(narrow) & np.isfinite(1 / narrow) & (narrow > 0)
    if not usable.all():
        raise ValueError(
            "a scale and its reciprocal must be finite and positive in float32, "
            f"not {np.asarray(scales)[~usable][0]:.10g}"
        )
    points = np.asarray(zero_points, np.float64)
    usable = (points >= qtype.min) & (points <= qtype.max) & (points == np.rint(points))
    if not usable.all():
        raise ValueError(
            f"a zero point must be a whole number from {qtype.min} to {qtype.max}, "
            f"not {points[~usable][0]:.10g}"
        )


def channel_qparams(
    scales: Any, zero_points: Any, channels: int, qtype: QType
) -> tuple[Array, Array]:
    """Fresh float64 scales and int64 zero points."""
    scales, zero_points = _vector(scales, "scales"), _vector(zero_points, "zero points")
    if len(scales) != channels or len(zero_points) != channels:
        raise ValueError(
            f"the axis has {channels} channels, "
            f"but there are {len(scales)} scales and {len(zero_points)} zero points"
        )
    check_qparams(scales, zero_points, qtype)
    return scales, zero_points.astype(np.int64)


def _vector(given: Any, name: str) -> Array:
    array = np.array(given) if isinstance(given, list | tuple) else to_numpy(given)
    if array.dtype.kind not in "iuf" and array.dtype.name != "bfloat16":
        raise TypeError(f"{name} must be real numbers")
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional")
    return array.astype(np.float64)
