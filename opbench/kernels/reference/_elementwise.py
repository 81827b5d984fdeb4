"""Elementwise operators on per-tensor quint8 and qint8 values."""

import math
from typing import Any

import numpy as np

from .._arguments import Array, QType
from .._quantized import Quantized, QuantizedLike
from ._checks import byte_tensor, real, tensor_qparams
from ._quantize import dequantize, quantize_per_tensor, reciprocal, to_levels

__all__ = ["add", "add_scalar", "hardswish", "mul", "mul_scalar", "relu6", "sigmoid"]

f32 = np.float32


def add_scalar(q: QuantizedLike, c: float) -> Quantized:
    q, qtype = byte_tensor(q)
    steps = float(np.rint(_finite(c) / q.scale))
    shifted = q.zero_point - steps
    if qtype.min <= shifted <= qtype.max:
        return Quantized(q.values.copy(order="K"), q.scale, int(shifted))
    if shifted < qtype.min:
        scale, zero_point = tensor_qparams((qtype.max - shifted) / 255 * q.scale, qtype.min, qtype)
    else:
        scale, zero_point = tensor_qparams((shifted - qtype.min) / 255 * q.scale, qtype.max, qtype)
    with np.errstate(all="ignore"):
        moved = (_centred(q).astype(np.float64) + steps).astype(f32)
        multiplier = f32(q.scale) * reciprocal(scale)
    return Quantized(to_levels(moved, multiplier, zero_point, qtype), scale, zero_point)


def mul_scalar(q: QuantizedLike, c: float) -> Quantized:
    q, qtype = byte_tensor(q)
    if (c := _finite(c)) == 0:
        return Quantized(np.zeros_like(q.values), 1.0, 0)
    scale, _ = tensor_qparams(abs(c) * q.scale, 0, qtype)
    if c > 0:
        return Quantized(q.values.copy(order="K"), scale, q.zero_point)
    mirror = qtype.max + qtype.min
    return Quantized(
        _like(q.values, mirror - q.values.astype(np.int32)), scale, mirror - q.zero_point
    )


def relu6(q: QuantizedLike) -> Quantized:
    q, qtype = byte_tensor(q)
    six = quantize_per_tensor(np.array(6, f32), q.scale, q.zero_point, qtype.name).values
    return Quantized(_like(q.values, np.clip(q.values, q.zero_point, six)), q.scale, q.zero_point)


def sigmoid(q: QuantizedLike) -> Quantized:
    q, qtype = byte_tensor(q)

    def level(value: int) -> int:
        x = max((value - q.zero_point) * q.scale, -700)  # math.exp refuses to overflow
        return min(round(256 / (1 + math.exp(-x))) + qtype.min, qtype.max)

    levels = np.array([level(value) for value in range(qtype.min, qtype.max + 1)])
    return Quantized(_like(q.values, levels[q.values.astype(int) - qtype.min]), 1 / 256, qtype.min)


def hardswish(q: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    return mul_scalar(mul(q, relu6(add_scalar(q, 3)), scale, zero_point), 1 / 6)


def add(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    a, b, qtype = _operands(a, b)
    scale, zero_point = tensor_qparams(scale, zero_point, qtype)
    with np.errstate(all="ignore"):
        levels = to_levels(dequantize(a) + dequantize(b), reciprocal(scale), zero_point, qtype)
    return Quantized(_in_layout_of(a, b, levels), scale, zero_point)


def mul(a: QuantizedLike, b: QuantizedLike, scale: float, zero_point: int) -> Quantized:
    a, b, qtype = _operands(a, b)
    scale, zero_point = tensor_qparams(scale, zero_point, qtype)
    with np.errstate(all="ignore"):
        multiplier = (f32(a.scale) * f32(b.scale)) * reciprocal(scale)
    levels = to_levels((_centred(a) * _centred(b)).astype(f32), multiplier, zero_point, qtype)
    return Quantized(_in_layout_of(a, b, levels), scale, zero_point)


def _finite(c: Any) -> float:
    if not math.isfinite(number := real(c)):
        raise ValueError("the scalar must be finite")
    return number


def _centred(q: Quantized) -> Array:
    centred: Array = q.values.astype(np.int32) - q.zero_point
    return centred


def _like(model: Array, values: Any) -> Array:
    result = np.empty_like(model)
    result[...] = values
    return result


def _operands(left: QuantizedLike, right: QuantizedLike) -> tuple[Quantized, Quantized, QType]:
    (a, qtype), (b, other) = byte_tensor(left), byte_tensor(right)
    if qtype != other:
        raise TypeError("both operands must have the same dtype")
    return a, b, qtype


def _in_layout_of(a: Quantized, b: Quantized, values: Array) -> Array:
    """That of the first operand with the whole shape, or else C order."""
    whole = [each.values for each in (a, b) if each.values.shape == values.shape]
    return _like(whole[0], values) if whole else np.ascontiguousarray(values)
