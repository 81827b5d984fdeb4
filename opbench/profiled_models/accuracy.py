"""How far the variants' outputs, and their observers' choices, are from torch's."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..worker.arrays import is_quantized
from .implementations import implementation_of
from .workload import Workload


def plain_tensors(output: Any) -> list[Tensor]:
    """The tensors and arrays in it, through containers and dataclasses."""
    if isinstance(output, Tensor):
        return [output.dequantize() if is_quantized(output) else output.to_dense()]
    if isinstance(output, np.ndarray | np.generic | float | int):
        values = np.array(output)
        return [torch.from_numpy(values)] if values.dtype.kind in "biuf" else []
    if dataclasses.is_dataclass(output):
        output = [getattr(output, field.name) for field in dataclasses.fields(output)]
    items = output.values() if isinstance(output, Mapping) else output
    is_container = isinstance(output, list | tuple | Mapping)
    return [tensor for item in items for tensor in plain_tensors(item)] if is_container else []


def difference(actual: Any, baseline: Any) -> dict[str, float | None]:
    unknown: dict[str, float | None] = dict.fromkeys(["largest", "relative", "share"])
    ours, theirs = plain_tensors(actual), plain_tensors(baseline)
    if not theirs or [x.shape for x in ours] != [x.shape for x in theirs]:
        return unknown
    a, b = (
        torch.cat([x.detach().cpu().double().flatten() for x in side]) for side in (ours, theirs)
    )
    is_equal = (a == b) | (a.isnan() & b.isnan())
    gaps, size = (a - b).abs().masked_fill(is_equal, 0), b[b.isfinite()].norm()
    if not (gaps.numel() and gaps.isfinite().all()):
        return unknown
    return {
        "largest": float(gaps.max()),
        "relative": float(gaps.norm() / size) if size else None,
        "share": float((~is_equal).double().mean()),
    }


def layers(workload: Workload) -> list[dict[str, Any]]:
    """Each observer's choice on torch and on our kernels, from the very same activations."""
    seen: dict[Any, list[Tensor]] = {}
    for observer, x in workload.recording.observed:
        seen.setdefault(observer, []).append(x)
    found = {
        observer: {"name": name.removesuffix(".activation_post_process")}
        for name, observer in workload.observers.items()
        if observer in seen
    }
    for variant in ("torch", "optimized"):
        workload.reset()
        with workload.on(implementation_of(variant)):
            for observer, layer in found.items():
                layer[variant] = _choice(observer, seen[observer])
    return list(found.values())


def _choice(observer: Any, batches: list[Tensor]) -> Any:
    for x in batches:
        observer(x)
    scale, zero_point = (each.item() for each in observer.calculate_qparams())
    levels = (observer.quant_min, observer.quant_max)
    values = [x[x.isfinite()].float() for x in batches]
    rounded = (torch.fake_quantize_per_tensor_affine(x, scale, zero_point, *levels) for x in values)
    squares = sum(
        float((y - x).double().square().sum()) for x, y in zip(values, rounded, strict=True)
    )
    return {
        "scale": scale,
        "zero_point": zero_point,
        "error": squares / max(sum(map(len, values)), 1),
    }
