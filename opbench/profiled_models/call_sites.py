"""Methods of torch's own modules that make one replaceable call and nothing else.

Replacing such a method is much cheaper than catching its call, and no other call pays for it.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import nn

from .calls import READERS, Reader
from .torch_quantization import quantized_operator


class Site(NamedTuple):
    module: nn.Module
    method: str
    reader: Reader  # It takes the method's arguments.

    def call(self, *args: Any) -> Any:
        return getattr(self.module, self.method)(*args)


def sites_in(model: nn.Module) -> list[Site]:
    return [
        Site(module, method, reader)
        for module in model.modules()
        for method, reader in _readers_of(module).items()
        if method not in vars(module)
    ]


@contextmanager
def replacing(methods: dict[tuple[nn.Module, str], Callable[..., Any]]) -> Iterator[None]:
    with ExitStack() as stack:
        for (module, name), method in methods.items():
            vars(module)[name] = method
            stack.callback(vars(module).pop, name)
        yield


def _readers_of(module: Any) -> dict[str, Reader]:
    """A subclass may do more in these methods, so only torch's own classes count."""
    kind = type(module)
    if kind is nn.Sigmoid:
        return {"forward": READERS[torch.sigmoid]}
    if kind is nn.AdaptiveAvgPool2d:
        pool = READERS[nn.functional.adaptive_avg_pool2d]
        return {"forward": lambda x: pool(x, module.output_size)}
    name = kind.__name__ if kind.__module__.startswith("torch.ao.nn.quantized.") else None
    if name == "ReLU6":
        relu6 = READERS[nn.functional.relu6]
        return {"forward": lambda x: relu6(x, module.inplace)}
    if name == "DeQuantize":
        return {"forward": READERS[torch.dequantize]}
    if name == "Quantize":
        quantize = READERS[torch.quantize_per_tensor]
        return {"forward": lambda x: quantize(x, module.scale, module.zero_point, module.dtype)}
    if name == "QFunctional" and _does_nothing(module.activation_post_process):
        add, mul = (READERS[quantized_operator(each)] for each in ("add", "mul"))
        return {
            "add": lambda a, b: add(a, b, module.scale, module.zero_point),
            "mul": lambda a, b: mul(a, b, module.scale, module.zero_point),
            **{each: READERS[quantized_operator(each)] for each in ("add_scalar", "mul_scalar")},
        }
    return {}


def _does_nothing(module: nn.Module) -> bool:
    return type(module) is nn.Identity and not (module._forward_hooks or module._forward_pre_hooks)
