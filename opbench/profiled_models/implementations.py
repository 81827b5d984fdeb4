"""Each variant's operators on quantized tensors, by the kernels' names, and its observer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import kernels
from ..kernels import _tensors, reference
from ..kernels._arguments import Array, Scheme
from ..kernels._quantized import as_quantized
from ..kernels._runtime import native
from .swapping import Operators
from .torch_quantization import OurObserver, TorchObserver

_ON_TENSORS = (
    *("add_scalar", "mul_scalar", "relu6", "sigmoid", "hardswish"),
    *("add", "mul", "adaptive_avg_pool2d", "quantize_per_tensor"),
)


class Implementation(NamedTuple):
    operators: Operators  # what is not here stays on torch
    observer: type = TorchObserver


class ReferenceObserver(OurObserver):
    def _observe(self, x: Tensor, extremes: Array, counts: Array) -> None:
        observer = _reference_observer(extremes, counts)
        observer(x)
        counts[:] = observer.histogram

    def _choose(self, extremes: Array, counts: Array, scheme: Scheme) -> tuple[float, int]:
        observer = _reference_observer(extremes, counts)
        observer._scheme = scheme
        return observer.calculate_qparams()


def implementation_of(variant: str) -> Implementation:
    if variant == "optimized":
        direct = {name: getattr(_tensors, name) for name in _ON_TENSORS}
        return Implementation(_completed(direct, kernels), OurObserver)
    if variant == "reference":
        copying = {name: _copied_back(getattr(reference, name)) for name in _ON_TENSORS}
        return Implementation(_completed(copying, reference), ReferenceObserver)
    return Implementation({"add_scalar": _add_scalar_in_float} if variant == "dequantizing" else {})


def _completed(operators: Operators, library: Any) -> Operators:
    def relu6_in_place(q: Tensor) -> Tensor:
        as_quantized(q).values[...] = as_quantized(operators["relu6"](q)).values
        torch.autograd.graph.increment_version(q)
        return q

    return operators | {
        "relu6_": relu6_in_place,
        "dequantize": lambda q: torch.from_numpy(library.dequantize(q)),
    }


def _copied_back(kernel: Callable[..., kernels.Quantized]) -> Callable[..., Tensor]:
    return lambda *arguments: kernel(*arguments).to_torch()


def _add_scalar_in_float(q: Tensor, c: float) -> Tensor:
    """As torch did before pytorch/pytorch#34925, but with today's scale and zero point."""
    given = (q.q_scale(), q.q_zero_point())
    scale, zero_point = native.add_scalar_at(0, 0, 0, q.dtype is torch.qint8, given, c)
    return torch.quantize_per_tensor(q.dequantize() + c, scale, zero_point, q.dtype)


def _reference_observer(extremes: Array, counts: Array) -> reference.HistogramObserver:
    observer = reference.HistogramObserver(len(counts))
    observer._range, observer._counts = extremes, counts
    return observer
