"""The value that quantizing kernels return and quantized kernels take."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._arguments import Array, is_quantized, qtype_of, qtype_stored_as, to_numpy

if TYPE_CHECKING:
    import torch


@dataclass(slots=True, eq=False)
class Quantized:
    """Integers that stand for `(values - zero_point) * scale`.

    With an `axis`, `scale` and `zero_point` hold one entry per channel.
    """

    values: Array
    scale: Any
    zero_point: Any
    axis: int | None = None

    def to_torch(self) -> "torch.Tensor":
        """A copy as a quantized tensor, contiguous or channels-last as the values are."""
        import torch

        values = to_numpy(self.values)
        if not hasattr(torch, dtype := qtype_stored_as(values).name):
            raise TypeError(f"this torch has no torch.{dtype}; `values` holds the integers")
        options = {"dtype": getattr(torch, dtype)}
        if values.ndim == 4 and abs(values.strides[1]) < abs(values.strides[3]):
            options["memory_format"] = torch.channels_last
        if self.axis is None:
            q = torch._empty_affine_quantized(
                values.shape, scale=float(self.scale), zero_point=int(self.zero_point), **options
            )
        else:
            if not -values.ndim <= self.axis < values.ndim:
                raise np.exceptions.AxisError(self.axis, values.ndim)
            q = torch._empty_per_channel_affine_quantized(
                values.shape,
                scales=torch.from_numpy(np.asarray(self.scale).astype(np.float64)),
                zero_points=torch.from_numpy(np.asarray(self.zero_point).astype(np.int64)),
                axis=self.axis % values.ndim,
                **options,
            )
        _integers_of(q)[...] = values
        return q

    @classmethod
    def from_torch(cls, q: "torch.Tensor") -> "Quantized":
        """A copy of a quantized CPU tensor, in its memory layout."""
        view = _view_of(q)
        return cls(view.values.copy(order="K"), view.scale, view.zero_point, view.axis)


QuantizedLike: TypeAlias = "Quantized | torch.Tensor"


def as_quantized(q: QuantizedLike) -> Quantized:
    return q if isinstance(q, Quantized) else _view_of(q)


def _view_of(q: Any) -> Quantized:
    torch = sys.modules.get("torch")
    if not (torch and isinstance(q, torch.Tensor) and is_quantized(q) and q.is_cpu):
        raise TypeError(f"expected a Quantized or a quantized CPU tensor, not {type(q).__name__}")
    if q.qscheme() == torch.per_tensor_affine:
        return Quantized(_integers_of(q), q.q_scale(), q.q_zero_point())
    if q.qscheme() != torch.per_channel_affine:
        raise ValueError(f"{q.qscheme()} is not supported: zero points must be integers")
    scales, zero_points = q.q_per_channel_scales(), q.q_per_channel_zero_points()
    return Quantized(
        _integers_of(q),
        to_numpy(scales).copy(),
        to_numpy(zero_points).copy(),
        q.q_per_channel_axis(),
    )


def _integers_of(q: "torch.Tensor") -> Array:
    """A view of the tensor's memory. `numpy()` refuses quantized tensors; `int_repr()` is slow."""
    storage = np.dtype(qtype_of(q.dtype).storage)
    if q.numel() == 0:
        return np.empty(q.shape, storage)
    interface = {
        "version": 3,
        "data": (q.data_ptr(), False),
        "typestr": storage.str,
        "shape": tuple(q.shape),
        "strides": tuple(stride * storage.itemsize for stride in q.stride()),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=q))
