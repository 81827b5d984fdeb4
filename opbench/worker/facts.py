"""What really ran: the inputs and the code path."""

import functools
import math
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..suite.benchmark import Benchmark
from .arrays import is_quantized
from .protocol import ArrayFacts

_MOST_INPUTS = 32


def inputs_of(instance: Benchmark) -> dict[str, ArrayFacts]:
    """The arrays and tensors that `setup` left on the instance. Strides count elements."""
    return {name: _describe_array(each) for name, each in islice(arrays_of(instance), _MOST_INPUTS)}


def input_bytes(instance: Benchmark) -> int:
    described = ((_describe_array(each), each.itemsize) for _, each in arrays_of(instance))
    return int(sum(math.prod(facts["shape"]) * width for facts, width in described))


def take_kernel_trace() -> dict[str, str]:
    native = sys.modules.get("opbench.kernels._native")
    return dict(native.take_trace()) if native else {}


def what_ran(instance: Benchmark, call: Any, output: Any) -> dict[str, str]:
    """To be asked inside the variant's context, just after a call."""
    while isinstance(call, functools.partial):
        call = call.func
    named = call if isinstance(getattr(call, "__qualname__", None), str) else type(call)
    ran = {
        "callable": f"{getattr(named, '__module__', None) or ''}.{named.__qualname__}".lstrip(".")
    }
    backend = sys.modules.get("torch.backends.quantized")  # Torch plans to remove it.
    if backend and (is_quantized(output) or _holds_quantized(instance)):
        ran["engine"] = backend.engine
    return ran | take_kernel_trace()


def _holds_quantized(instance: Benchmark) -> bool:
    """A quantized layer may take and return floats, and keeps its weights out of sight."""
    module, held = sys.modules["torch"].nn.Module, vars(instance).values()
    layers = (layer for it in held if isinstance(it, module) for layer in it.modules())
    has_layer = any(".quantized" in type(layer).__module__ for layer in layers)
    return has_layer or any(is_quantized(array) for _, array in arrays_of(instance))


def arrays_of(instance: Benchmark, most: int | None = _MOST_INPUTS) -> Iterator[tuple[str, Any]]:
    """`most` limits how far it looks into each container."""
    for attribute, value in vars(instance).items():
        yield from _arrays_in(attribute, value, most)


def _arrays_in(
    name: str, value: Any, most: int | None, depth: int = 0
) -> Iterator[tuple[str, Any]]:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if (torch and isinstance(value, torch.Tensor)) or (numpy and isinstance(value, numpy.ndarray)):
        yield name, value
    elif depth < 2:
        if torch and isinstance(value, torch.nn.Module):
            value = dict(value.named_parameters())
        if isinstance(value, list | tuple):
            names = getattr(value, "_fields", range(most or len(value)))
            value = dict(zip(names, value, strict=False))
        for key in list(value)[:most] if isinstance(value, dict) else ():
            yield from _arrays_in(f"{name}[{key}]", value[key], most, depth + 1)


def _describe_array(array: Any) -> ArrayFacts:
    if hasattr(array, "strides"):
        shape, strides = array.shape, [step // max(array.itemsize, 1) for step in array.strides]
    elif array.is_nested or str(array.layout) != "torch.strided":
        shape, strides = [] if array.is_nested else array.shape, []
    else:
        shape, strides = array.shape, array.stride()
    return {"dtype": str(array.dtype), "shape": list(shape), "strides": list(strides)}
