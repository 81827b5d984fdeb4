"""Runs a model on other operators without editing it. Every change ends with its context."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from .call_sites import Site, replacing
from .calls import READERS, is_ours, replacement_for
from .torch_quantization import OurObserver, TorchObserver

Operators = dict[str, Callable[..., Tensor]]


class Swapped(torch.overrides.TorchFunctionMode):
    """Sends each call that one of `operators` can stand in for to that one."""

    def __init__(self, operators: Operators) -> None:
        super().__init__()
        self._operators = operators

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        reader = READERS.get(func)
        found = reader and replacement_for(reader, args, kwargs or {})
        if found and (operator := self._operators.get(found[0])):
            return operator(*found[1])
        return func(*args, **kwargs) if kwargs else func(*args)


def fused_hardswish(
    hardswish: Callable[..., Tensor], product: tuple[float, int], unfused: Callable[..., Any]
) -> Callable[[Tensor], Any]:
    def forward(x: Tensor) -> Any:
        with torch._C.DisableTorchFunction():  # or each question to `x` would be intercepted
            if is_ours(x):
                return hardswish(x, *product)
        return unfused(x)

    return forward


def _direct(site: Site, operators: Operators) -> Callable[..., Any]:
    own, reader = getattr(site.module, site.method), site.reader

    def method(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            found = replacement_for(reader, args, kwargs)
            if found and (operator := operators.get(found[0])):
                return operator(*found[1])
        return own(*args, **kwargs)

    return method


def swapping_methods(
    sites: Iterable[Site], fusable: dict[nn.Module, tuple[float, int]], operators: Operators
) -> AbstractContextManager[None]:
    methods = {(site.module, site.method): _direct(site, operators) for site in sites}
    for module, product in fusable.items() if "hardswish" in operators else ():
        if "forward" not in vars(module):
            fused = fused_hardswish(operators["hardswish"], product, module.forward)
            methods[module, "forward"] = fused
    return replacing(methods)


def observers_in(model: nn.Module) -> dict[str, Any]:
    """Not those of a user's subclass, whose own methods would be lost."""
    swappable = (TorchObserver, OurObserver)
    return {name: module for name, module in model.named_modules() if type(module) in swappable}


@contextmanager
def as_class(observers: Iterable[Any], replacement: type) -> Iterator[None]:
    """They all keep the same state, so an observer can change its class where it stands."""
    before = {observer: type(observer) for observer in observers}
    for observer in before:
        observer.__class__ = replacement
    try:
        yield
    finally:
        for observer, own in before.items():
            observer.__class__ = own
