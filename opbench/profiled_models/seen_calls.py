"""Runs a model once on torch, and keeps what it called."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from ..worker.gradients import tensors_in
from .call_sites import Site, replacing, sites_in
from .calls import READERS, Call, described, replacement_for
from .swapping import as_class, observers_in
from .torch_quantization import TorchObserver

_CHAIN = ("add_scalar", "relu6", "mul", "mul_scalar")


@dataclass
class SeenCalls:
    calls: list[Call] = field(default_factory=list)  # those that returned tensors
    # Where the four calls of a hard-swish start, if they are all that some module did.
    chains: set[int] = field(default_factory=set)
    fusable: dict[nn.Module, tuple[float, int]] = field(default_factory=dict)  # and its product's
    # These calls, by their index, came from a site that was given these arguments.
    sites: dict[int, tuple[Site, tuple[Any, ...]]] = field(default_factory=dict)
    observed: list[tuple[Any, torch.Tensor]] = field(default_factory=list)
    choosing: list[Any] = field(default_factory=list)  # the observers asked for their qparams


class _Recorder(torch.overrides.TorchFunctionMode):
    def __init__(self, calls: list[Call]) -> None:
        super().__init__()
        self._calls = calls

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        replacement = replacement_for(READERS[func], args, kwargs) if func in READERS else None
        output = func(*args, **kwargs)
        if any(True for _ in tensors_in(output)):
            call = Call(func, args, kwargs, output, replacement)
            # Only what is replayed keeps its memory, or a large model would not fit.
            light = call._replace(args=described(args), kwargs=described(kwargs), output=None)
            self._calls.append(call if replacement else light)
        return output


def _watched(site: Site, found: SeenCalls) -> Callable[..., Any]:
    own = getattr(site.module, site.method)

    def method(*args: Any, **kwargs: Any) -> Any:
        index, output = len(found.calls), own(*args, **kwargs)
        if len(found.calls) == index + 1 and found.calls[index].replacement and not kwargs:
            found.sites[index] = site, args
        return output

    return method


def record(model: nn.Module, run: Any) -> SeenCalls:
    found = SeenCalls()
    starts: list[int] = []
    visits: defaultdict[nn.Module, list[tuple[int, tuple[float, int] | None]]] = defaultdict(list)

    def leave(module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        start = starts.pop()
        takes_one = len(args) == 1 and not kwargs
        product = _product_of(found.calls[start:], args[0], output) if takes_one else None
        visits[module].append((start, product))

    class Watching(TorchObserver):
        def forward(self, x_orig: torch.Tensor) -> torch.Tensor:
            with torch._C.DisableTorchFunction():
                found.observed.append((self, x_orig.detach().clone()))
                return super().forward(x_orig)

        def calculate_qparams(self) -> Any:  # type: ignore[override]
            with torch._C.DisableTorchFunction():
                found.choosing.append(self)
                return super().calculate_qparams()

    hooked = {each for each in model.modules() if each._forward_hooks or each._forward_pre_hooks}
    watched = {(site.module, site.method): _watched(site, found) for site in sites_in(model)}
    with ExitStack() as stack:
        for module in model.modules():
            if not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(
                    module.register_forward_pre_hook(lambda *_: starts.append(len(found.calls)))
                )
                stack.enter_context(
                    module.register_forward_hook(leave, with_kwargs=True, prepend=True)
                )
        stack.enter_context(replacing(watched))
        with as_class(observers_in(model).values(), Watching), _Recorder(found.calls):
            run()
    for module, seen in visits.items():
        products = {product for _, product in seen}
        skips_hooks = (set(module.modules()) - {module}) & hooked
        if len(products) == 1 and not skips_hooks and (product := products.pop()):
            found.fusable[module] = product
            found.chains |= {start for start, _ in seen}
    return found


def _product_of(calls: list[Call], x: Any, output: Any) -> tuple[float, int] | None:
    """The scale and zero point of x * relu6(x + 3), if the calls compute a sixth of it."""
    if len(calls) != len(_CHAIN):
        return None
    steps = [call.replacement or ("", ()) for call in calls]
    if tuple(name.rstrip("_") for name, _ in steps) != _CHAIN:
        return None
    (added, three), (clamped,), (left, right, scale, zero_point), (scaled, sixth) = (
        arguments for _, arguments in steps
    )
    shifted, gate, product, result = (call.output for call in calls)
    is_wired = added is x and clamped is shifted and scaled is product and result is output
    is_wired &= {id(left), id(right)} == {id(x), id(gate)}
    return (scale, zero_point) if is_wired and (three, sixth) == (3, 1 / 6) else None
