"""What this torch still has of its quantization, which it plans to remove.

Other modules take those parts from here, so that a float model can be profiled without them.
"""

from typing import TYPE_CHECKING, Any

import torch

from ..errors import InputError, unknown
from ..kernels._tensors import BYTE_DTYPES

__all__ = [
    "OurObserver",
    "TorchObserver",
    "current_engine",
    "quantized_operator",
    "require_quantization",
    "supported_engines",
    "use_engine",
]

_backend: Any = getattr(torch.backends, "quantized", None)


class _AbsentObserver(torch.nn.Module):
    """The base of our observer classes where torch has none. No model holds one."""

    def calculate_qparams(self) -> Any:
        raise NotImplementedError


try:
    from torch.ao.quantization import HistogramObserver as TorchObserver

    from ..kernels.ao import HistogramObserver as OurObserver
except ImportError:
    if not TYPE_CHECKING:
        TorchObserver = OurObserver = _AbsentObserver


def require_quantization() -> None:
    if issubclass(TorchObserver, _AbsentObserver):
        raise InputError("this torch has no torch.ao.quantization, which the model is built with")
    if not (BYTE_DTYPES and supported_engines()):
        raise InputError("this torch has no quantized tensors, which the model is built with")


def quantized_operator(name: str) -> Any:
    """The operator, or None."""
    return getattr(getattr(torch.ops, "quantized", None), name, None)


def supported_engines() -> list[str]:
    return list(_backend.supported_engines) if _backend else []


def current_engine() -> str | None:
    return str(_backend.engine) if _backend else None


def use_engine(name: str) -> None:
    if not (supported := supported_engines()):
        raise InputError("this torch has no quantized engines; leave out --engine")
    if name not in supported:
        raise InputError(unknown("engine", name, supported))
    _backend.engine = name
