"""Turns a call's arguments into plain data and a list of dense tensors."""

import math
from typing import Any

import torch

from ..suite.benchmark import Skip
from ..worker.arrays import is_quantized

_CONSTANTS = ("dtype", "layout", "memory_format", "qscheme")


class Arguments:
    """`Skip` is raised for an argument that cannot be stored."""

    def __init__(self) -> None:
        self.tensors: list[torch.Tensor] = []
        self.is_quantized = False
        self._indices: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case complex() if math.isfinite(abs(value)):
                return {"complex": [value.real, value.imag]}
            case list() | tuple():
                return [self.encode(item) for item in value]
            case torch.Tensor():
                return self._tensor(value)
            case torch.device():
                return {"device": str(value)}
            case torch.Generator():
                return None  # The default generator does the same work.
            case torch.ScriptObject():
                return self._packed(value)
        if type(value).__name__ in _CONSTANTS:
            return {"torch": str(value).removeprefix("torch.")}
        raise Skip(f"it takes a {type(value).__name__}")

    def _made_by(self, operator: str, *args: Any) -> dict[str, Any]:
        return {"made_by": operator, "args": self.encode(args)}

    def _tensor(self, x: torch.Tensor) -> dict[str, Any]:
        if x._is_zerotensor():
            raise Skip("it takes a symbolic zero")
        if x.is_nested:
            return self._made_by("aten._nested_tensor_from_tensor_list.default", x.unbind())
        if x.layout != torch.strided:
            return self._not_strided(x)
        if is_quantized(x):
            return self._quantized(x)
        if x.is_conj():
            return self._made_by("aten._conj.default", x.conj())
        if x.is_neg():
            return self._made_by("aten._neg_view.default", torch._neg_view(x))
        if id(x) not in self._indices:
            self._indices[id(x)] = len(self.tensors)
            self.tensors.append(x)
        return {"tensor": self._indices[id(x)]}

    def _not_strided(self, x: torch.Tensor) -> dict[str, Any]:
        if x.is_mkldnn:
            return self._made_by("aten.to_mkldnn.default", x.to_dense())
        if x.layout == torch.sparse_coo:
            parts = x._indices(), x._values(), x.shape
            made = self._made_by("aten.sparse_coo_tensor.indices_size", *parts)
            if x.is_coalesced():
                return {"made_by": "aten.coalesce.default", "args": [made]}
            return made
        if x.layout == torch.sparse_csr:
            return self._made_by("aten.to_sparse_csr.default", x.to_sparse_coo())
        raise Skip(f"it takes a tensor of the layout {x.layout}")

    def _quantized(self, x: torch.Tensor) -> dict[str, Any]:
        self.is_quantized = True
        if x.qscheme() == torch.per_tensor_affine:
            parts: tuple[Any, ...] = x.int_repr(), x.q_scale(), x.q_zero_point()
            return self._made_by("aten._make_per_tensor_quantized_tensor.default", *parts)
        parts = x.q_per_channel_scales(), x.q_per_channel_zero_points(), x.q_per_channel_axis()
        return self._made_by(
            "aten._make_per_channel_quantized_tensor.default", x.int_repr(), *parts
        )

    def _packed(self, packed: Any) -> dict[str, Any]:
        """Quantized layers keep their weights in an object, which is packed again to replay."""
        kind = packed._type().name()
        if kind == "LinearPackedParamsBase":
            weight, bias = torch.ops.quantized.linear_unpack(packed)
            suffix = "" if is_quantized(weight) else "_fp16"
            return self._made_by(f"quantized.linear_prepack{suffix}.default", weight, bias)
        if kind in ("Conv2dPackedParamsBase", "Conv3dPackedParamsBase") and not packed.transpose():
            geometry = packed.stride(), packed.padding(), packed.dilation(), packed.groups()
            operator = f"quantized.{kind[:6].lower()}_prepack.default"
            return self._made_by(operator, *packed.unpack(), *geometry)
        raise Skip(f"it takes a {kind} object")
