"""The GGUF types, as docs/numerics.md defines them. Each block is one row of an array."""

from typing import Any

import numpy as np

from .._arguments import Array, is_tensor, output_type, restored
from .._gguf_types import NOT_FINITE, SIZES, checked_bytes, checked_floats, type_name
from ._blocks import narrowed, widened

__all__ = ["dequantize_gguf", "quantize_gguf"]

_F = np.float32
_TINY = _F(1e-15)

# The planes that hold a block's levels, in order, each as (lowest bit, bits, run).
_PLANES = {"Q8_0": [(0, 8, 32)], "Q4_0": [(0, 4, 16)], "Q6_K": [(0, 4, 64), (4, 2, 32)]}
_PLANES |= {"Q5_0": [(4, 1, 1), (0, 4, 16)], "Q5_1": [(4, 1, 1), (0, 4, 16)]}
_PLANES |= {"Q4_K": [(0, 4, 32)], "Q5_K": [(4, 1, 32), (0, 4, 32)]}


def quantize_gguf(x: Any, type: object, importance: Any = None) -> Any:
    floats, float_type, shape, importance = checked_floats(x, name := type_name(type), importance)
    if not np.isfinite(wide := widened(floats, float_type)).all():
        raise ValueError(NOT_FINITE)
    length, top = SIZES[name][0], 2 ** int(name[1]) - 1
    if importance is not None:
        importance = np.broadcast_to(importance, wide.shape).reshape(-1, length)
    encode = _plain if length == 32 else _signed_k if name == "Q6_K" else _shifted_k
    with np.errstate(all="ignore"):
        header, levels = encode(wide.reshape(-1, length), importance, name, top)
    planes = []
    for lowest, bits, run in _PLANES[name]:
        fields = (levels.astype(np.int32) >> lowest & 2**bits - 1).reshape(-1, 8 // bits, run)
        packed = (fields << np.arange(0, 8, bits)[:, None]).sum(1)
        planes.append(packed.reshape(-1, length * bits // 8))
    parts = [*planes, *header] if name == "Q6_K" else [*header, *planes]
    return restored(np.hstack(parts).astype(np.uint8).reshape(shape), "uint8", is_tensor(x))


def dequantize_gguf(data: Any, type: object, dtype: object = "float32") -> Any:
    array, shape = checked_bytes(data, name := type_name(type))
    (length, size), float_type = SIZES[name], output_type(dtype)
    blocks = array.reshape(-1, size)
    levels = np.zeros((len(blocks), length), np.uint8)
    at = 0 if name == "Q6_K" else size - length * int(name[1]) // 8
    for lowest, bits, run in _PLANES[name]:
        plane = blocks[:, at : (at := at + length * bits // 8)].reshape(-1, 1, run)
        fields = plane >> np.arange(0, 8, bits, dtype=np.uint8)[:, None] & 2**bits - 1
        levels |= fields.reshape(-1, length) << lowest
    halves = blocks[:, -2:] if name == "Q6_K" else blocks[:, :4]
    d, m = np.array(halves, order="C").view("<f2").astype(_F).T[[0, -1], :, None]
    with np.errstate(all="ignore"):
        if name in ("Q4_K", "Q5_K"):
            scales, mins = (each.astype(_F).repeat(32, 1) for each in _six_bits(blocks[:, 4:16]))
            floats = d * scales * levels - m * mins
        elif name == "Q6_K":
            floats = d * blocks[:, 192:208].astype(np.int8).repeat(16, 1) * (levels - _F(32))
        elif name == "Q5_1":
            floats = d * levels + m
        else:
            middle = _F(2 ** (int(name[1]) - 1))
            floats = d * (levels.view(np.int8) if name == "Q8_0" else levels.astype(_F) - middle)
        return restored(narrowed(floats, float_type).reshape(shape), float_type, is_tensor(data))


def _plain(x: Array, _: None, name: str, top: int) -> tuple[list[Array], Array]:
    low, middle = np.take_along_axis(x, x.argmin(1)[:, None], 1), _F(top + 1) / 2
    if name == "Q5_1":
        d, x, middle = (_first_largest(x, x) - low) / _F(top), x - low, _F(0)
    else:
        d = abs(_peak(x)) / _F(127) if name == "Q8_0" else _peak(x) / -middle
    v = x * np.where(d == 0, 0, 1 / d)
    if name == "Q8_0":
        levels = np.trunc(v + np.copysign(0.5, v.astype(np.float64)))
    else:
        levels = np.minimum(np.trunc(v + (middle + _F(0.5))), top)
    return [_half(d), _half(low)][: 1 + (name == "Q5_1")], np.where(np.isfinite(v), levels, 0)


def _shifted_k(x: Array, importance: Any, name: str, top: int) -> tuple[list[Array], Array]:
    sub = x.reshape(-1, 8, 32)
    if importance is None:
        w = np.sqrt(_sum(sub * sub) / 32) + abs(sub)
        first, step, count = (-1, 0.1, 21) if name == "Q4_K" else (-0.5, 0.1, 16)
    else:
        w = (importance * np.sqrt(2 * _sum(x * x) / 256 + x * x)).reshape(sub.shape)
        first, step, count = -0.9, 0.05, 37
    spans = _F(first) + _F(step) * np.arange(count, dtype=_F) + _F(top)
    scale, low, levels = _search_with_min(sub, w, top, spans)
    both = np.stack([scale, -low])[..., 0]
    if importance is None:
        largest = np.maximum(both.max(-1, keepdims=True), 0) + _F(0)
        d, codes = largest / 63, _nearest(np.where(largest > 0, 63 / largest, 0) * both) % 256
    else:
        d, codes = _search_codes(both, _sum(w)[..., 0])
    codes = codes if name == "Q4_K" and importance is not None else np.minimum(codes, 63)
    first_four, last_four = np.split(codes.astype(np.uint8), 2, -1)
    packed = np.hstack([*(first_four | last_four >> 4 << 6), last_four[0] & 15 | last_four[1] << 4])
    scale, offset = (d.astype(np.float16).astype(_F) * np.stack(_six_bits(packed)))[..., None]
    levels = np.where(scale == 0, levels, _nearest((sub + offset) / scale).clip(0, top))
    return [*map(_half, d), packed], levels


def _search_with_min(x: Array, w: Array, top: int, spans: Array) -> tuple[Array, Array, Array]:
    low, high = np.minimum(x.min(-1, keepdims=True), 0), x.max(-1, keepdims=True)
    is_flat, factor, sum_w, sum_x = high == low, top / (high - low), _sum(w), _sum(w * x)
    factor, scale = np.where(is_flat, 0, [factor, 1 / factor])
    levels = _nearest(factor * (x - low)).clip(0, top)
    least = np.where(is_flat, 0, _sum(w * np.square(scale * levels + low - x)))
    for span in spans:
        q = _nearest(span / (high - low) * (x - low)).clip(0, top)
        sum_q, sum_qq, sum_qx = _sum(w * q), _sum(w * q * q), _sum(w * q * x)
        det = sum_w * sum_qq - sum_q * sum_q
        a, b = (sum_w * sum_qx - sum_x * sum_q) / det, (sum_qq * sum_x - sum_q * sum_qx) / det
        a, b = np.where(b > 0, sum_qx / sum_qq, a), np.where(b > 0, 0, b)
        error = _sum(w * np.square(a * q + b - x))
        is_better = (det > 0) & (error < least)
        scale, low, least = np.where(is_better, [a, b, error], [scale, low, least])
        levels = np.where(is_better, q, levels)
    return scale, low, levels


def _search_codes(x: Array, w: Array) -> tuple[Array, Array]:
    largest = x.max(-1, keepdims=True)
    factor = 63 / largest
    miss = x - 1 / factor * (_nearest(factor * x) % 256)
    least = _sum(w * miss * miss)
    for step in (-4, -3, -2, -1, 1, 2, 3, 4):
        tried = (_F(0.1) * step + 63) / largest
        miss = x - 1 / tried * np.minimum(_nearest(tried * x), 63)
        error = _sum(w * miss * miss)
        factor, least = np.where(error < least, [tried, error], [factor, least])
    codes = np.minimum(_nearest(factor * x), 63)
    qx, qq, codes = _sum(w * x * codes)[..., 0], _sum(w * codes * codes)[..., 0], codes % 256
    for at in [*range(8)] * 5:
        wi, xi, old = w[..., at], x[..., at], codes[..., at]
        rest_qx, rest_qq = qx - wi * xi * old, qq - wi * old * old
        new = np.minimum(_nearest(xi * rest_qq / rest_qx), 63)
        new_qx, new_qq = rest_qx + wi * xi * new, rest_qq + wi * new * new
        is_better = (rest_qx > 0) & (rest_qq > 0) & (new != old)
        is_better &= new_qx * new_qx * qq > qx * qx * new_qq
        codes[..., at], qx, qq = np.where(is_better, [new % 256, new_qx, new_qq], [old, qx, qq])
    d = np.where(qq > 0, qx / qq, 0)[..., None]
    return np.where(largest < _TINY, 0, d), np.where(largest < _TINY, 0, codes)


def _signed_k(x: Array, importance: Any, *_: object) -> tuple[list[Array], Array]:
    x = x.reshape(-1, 16, 16)
    w, peak = x * x if importance is None else importance.reshape(x.shape), _peak(x)
    for step in (0, *range(-9, 0), *range(1, 10)):
        q = _nearest(-(32 + _F(0.1) * step) / peak * x).clip(-32, 31)
        qx, qq = _sum(w * x * q), _sum(w * q * q)
        if step == 0:
            levels, best = q, (scale := np.where(qq == 0, 0, qx / qq)) * qx
        else:
            is_better = (qq > 0) & (qx * qx > best * qq)
            scale, best = np.where(is_better, [qx / qq, qx / qq * qx], [scale, best])
            levels = np.where(is_better, q, levels)
    scale, levels = np.where(abs(peak) < _TINY, 0, scale), np.where(abs(peak) < _TINY, -32, levels)
    factor = -128 / (largest := _peak(scale[..., 0]))
    codes = np.minimum(_nearest(factor * scale[..., 0]), 127).astype(np.int32).astype(np.int8)
    step = ((1 / factor).astype(np.float16).astype(_F) * codes)[..., None]
    levels = np.where(step == 0, levels, _nearest(x / step).clip(-32, 31)).reshape(-1, 256) + 32
    is_kept = abs(largest) >= _TINY
    return [codes.view(np.uint8) * is_kept, _half(1 / factor) * is_kept], levels * is_kept


def _six_bits(packed: Array) -> list[Array]:
    """Eight codes of scales and eight of minimums, from twelve bytes."""
    scales, mins, lows = np.split(packed, 3, 1)
    pairs = (scales, lows & 15), (mins, lows >> 4)
    return [np.hstack([first & 63, low | first >> 6 << 4]) for first, low in pairs]


def _sum(x: Array) -> Array:
    return np.cumsum(x, -1)[..., -1:]  # np.sum would add in another order.


def _nearest(x: Array) -> Array:
    return (((x + _F(3 * 2**22)).view(np.int32) & 2**23 - 1) - 2**22).astype(_F)


def _first_largest(x: Array, keys: Array) -> Array:
    return np.take_along_axis(x, keys.argmax(-1)[..., None], -1)


def _peak(x: Array) -> Array:
    numbers = np.where(np.isnan(x) | (x == 0), 0, x)
    return _first_largest(numbers, abs(numbers))


def _half(x: Array) -> Array:
    return np.where(np.isnan(x), 0xFE00, x.astype("<f2").view("<u2")).view(np.uint8)
