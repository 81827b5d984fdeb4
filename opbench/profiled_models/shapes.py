"""The cases of the bundled benchmarks that stand for a model's calls."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .calls import Call, Facts, described
from .seen_calls import SeenCalls

Row = tuple[str, dict[str, Any]]  # a benchmark and its parameters

_BENCHMARKS = {
    "add": "QAdd",
    "mul": "QMul",
    "add_scalar": "QAddScalar",
    "mul_scalar": "QMulScalar",
    "relu6": "QRelu6",
    "sigmoid": "QSigmoid",
    "adaptive_avg_pool2d": "QAdaptiveAvgPool2d",
    "quantize_per_tensor": "QuantizePerTensor",
    "dequantize": "Dequantize",
}


def suite_of(recording: SeenCalls) -> tuple[dict[str, list[tuple[Any, int]]], dict[str, int]]:
    """Each benchmark's rows with their number of calls, and the calls that no benchmark fits."""
    unmatched: Counter[str] = Counter()
    rows: list[Row] = []
    for index, call in enumerate(recording.calls):
        if row := _quantized_row(call) if call.replacement else _float_row(call):
            rows.append(row)
        else:
            unmatched[_name_of(call.function)] += 1
        if index in recording.chains and row:
            rows.append(("QHardswish", _basics(described(call.output))))
    for observer, x in recording.observed:
        *leading, height, width = (1, 1, *x.shape)
        rows.append(
            (
                "HistogramObserver",
                {"C": math.prod(leading), "M": height, "N": width, "bins": observer.bins},
            )
        )
    counts = Counter((name, json.dumps(params)) for name, params in rows)
    suite = defaultdict(list)
    for (name, params), count in counts.items():
        suite[name].append((json.loads(params), count))
    return suite, dict(unmatched.most_common())


def _basics(q: Facts) -> dict[str, Any]:
    return {"shape": q.shape, "dtype": q.dtype, "layout": q.layout}


def _quantized_row(call: Call) -> Row | None:
    assert call.replacement
    name, (q, *rest) = call.replacement[0].rstrip("_"), described(call.replacement[1])
    if name in ("add", "mul"):
        q, other = sorted((q, rest[0]), key=lambda each: -math.prod(each.shape))
        per_channel = (*q.shape[:2], *[1] * len(q.shape[2:]))
        if other.shape not in (q.shape, per_channel):
            return None
        extra: dict[str, Any] = {"broadcast": other.shape != q.shape}
    elif name == "adaptive_avg_pool2d":
        extra = {"output_size": rest[0][0] if rest[0][0] == rest[0][1] else rest[0]}
    elif name == "quantize_per_tensor":
        extra = {"dtype": str(rest[2])}
    else:
        extra = {"c": rest[0]} if rest else {}
    if not (q.layout and q.shape and all(q.shape)):
        return None
    return _BENCHMARKS[name], _basics(q) | extra


def _float_row(call: Call) -> Row | None:
    x = call.args[0] if call.args else None
    if not (isinstance(x, Facts) and "float" in x.dtype and x.layout and x.shape and all(x.shape)):
        return None
    try:
        row = _FLOAT_READERS[call.function](*call.args, **call.kwargs)
    except (KeyError, TypeError, AttributeError):  # no benchmark, or a form that it does not have
        return None
    if row is None or (x.layout != "contiguous" and row[0] != "Conv2d"):
        return None
    return row[0], row[1] | {"dtype": x.dtype} | ({"device": x.device} if x.device != "cpu" else {})


def _add(input: Facts, other: Facts) -> Row | None:
    return ("Add", {"shape": input.shape}) if other == input else None


def _matmul(input: Facts, other: Facts) -> Row | None:
    if (len(input.shape), len(other.shape), other.layout) != (2, 2, "contiguous"):
        return None
    return "MatMul", {"M": input.shape[0], "N": other.shape[1], "K": input.shape[1]}


def _conv2d(
    input: Facts,
    weight: Facts,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Row | None:
    kernel, stride, padding, dilation = map(_square, (weight.shape[2:], stride, padding, dilation))
    if len(input.shape) != 4 or dilation != 1 or None in (kernel, stride, padding):
        return None
    sizes = {
        "out_channels": weight.shape[0],
        "kernel": kernel,
        "stride": stride,
        "padding": padding,
    }
    return "Conv2d", {"shape": input.shape, **sizes, "groups": groups, "layout": input.layout}


def _layer_norm(input: Facts, normalized_shape: Any, *_: Any, **__: Any) -> Row | None:
    return ("LayerNorm", {"shape": input.shape}) if len(normalized_shape) == 1 else None


def _softmax(input: Facts, dim: int, **_: Any) -> Row | None:
    return ("Softmax", {"shape": input.shape}) if dim in (-1, len(input.shape) - 1) else None


def _square(size: Any) -> int | None:
    sides = set(size) if isinstance(size, tuple) else {size}
    side = sides.pop()
    return side if isinstance(side, int) and not sides else None


def _name_of(function: Any) -> str:
    if qualified := getattr(function, "_qualified_op_name", None):
        return str(qualified)
    named = function.__self__ if getattr(function, "__name__", "") == "__get__" else function
    return str(getattr(named, "__name__", named))


_FLOAT_READERS: dict[Any, Callable[..., Row | None]] = {
    **dict.fromkeys([torch.add, torch.Tensor.add], _add),
    **dict.fromkeys([torch.matmul, torch.mm, torch.Tensor.matmul], _matmul),
    **dict.fromkeys([torch.softmax, torch.Tensor.softmax, functional.softmax], _softmax),
    functional.conv2d: _conv2d,
    functional.layer_norm: _layer_norm,
}
