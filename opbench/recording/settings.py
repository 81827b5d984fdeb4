"""The settings of torch that choose a call's kernel, or change its time."""

import sys
from collections.abc import Mapping

import torch

from ..suite.benchmark import Skip

Settings = dict[str, bool | str]

_USUAL: Settings = {
    "grad": False,
    "flush_denormal": False,
    "mkldnn": True,
    "deterministic": False,
    "matmul_precision": "highest",
}


def unusual_settings(is_quantized: bool) -> Settings:
    found: Settings = {
        "grad": torch.is_grad_enabled(),
        "flush_denormal": sys.float_info.min / 2 == 0,
        "mkldnn": bool(torch.backends.mkldnn.enabled),
        "deterministic": torch.are_deterministic_algorithms_enabled(),
        "matmul_precision": _matmul_precision(),
    }
    engine = {"engine": str(torch.backends.quantized.engine)} if is_quantized else {}
    return {name: value for name, value in found.items() if value != _USUAL[name]} | engine


def apply_settings(settings: Mapping[str, bool | str]) -> None:
    """The worker puts them back before it turns to another case."""
    torch.set_grad_enabled(bool(settings.get("grad")))
    for name, value in settings.items():
        match name, value:
            case "grad", bool():
                pass
            case "flush_denormal", bool(is_on):
                torch.set_flush_denormal(is_on)
            case "mkldnn", bool(is_on):
                torch.backends.mkldnn.enabled = is_on  # type: ignore[assignment]
            case "deterministic", bool(is_on):
                torch.use_deterministic_algorithms(is_on)
            case "matmul_precision", "high" | "medium" as precision:
                torch.set_float32_matmul_precision(precision)
            case "engine", str(engine) if engine in _engines():
                torch.backends.quantized.engine = engine
            case _:
                raise Skip(f"torch {torch.__version__} cannot set {name} to {value}")


def _engines() -> list[str]:
    backend = getattr(torch.backends, "quantized", None)  # Torch plans to remove it.
    return list(backend.supported_engines) if backend else []


def _matmul_precision() -> str:
    try:
        return torch.get_float32_matmul_precision()
    except RuntimeError:  # The model has set each backend's by itself.
        return "highest"
