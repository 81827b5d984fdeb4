"""Watches the calls that reach torch's kernels while a model runs."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from ..suite.benchmark import Skip
from ..suite.filters import accelerators_in
from ..worker import devices
from .attribution import Attribution, is_in_backward_pass
from .capturing import Capture, Store
from .naming import Description, largest_of, one_line

if TYPE_CHECKING:
    from ..suite.recorded.layout import Call

# These do no work. Torch makes most of them only because it is being watched.
_BOOKKEEPING = ("aten.detach.", "aten.lift_fresh.", "prim.", "profiler.")
_LONGEST_LINE = 300


@dataclass
class _Seen:
    call: "Call"
    seconds: float = 0


class _Recorder(TorchDispatchMode):
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return "torch._dynamo" in sys.modules  # Hiding from it would import it.

    def __init__(self, model: nn.Module, store: Store) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._attribution, self._store = Attribution(model), store
        self.seen: dict[Description, _Seen] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if any(it.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for it in types):
            return NotImplemented  # The subclass then makes its own calls, which come back here.
        if str(func).startswith(_BOOKKEEPING):
            return func(*args, **kwargs)
        module = self._attribution.module()
        description, capture, obstacle = self._looked_at(func, args, kwargs)
        if is_new := description not in self.seen:
            self.seen[description] = _Seen(_first_call(description, capture, module))
        seen = self.seen[description]
        try:
            output, ns = _stopwatch(description.device)(partial(func, *args, **kwargs))
        except Exception:  # The model may catch it and go on.
            if is_new:
                del self.seen[description]
            raise
        seen.seconds += ns / 1e9
        seen.call["count"] += 1
        if not is_in_backward_pass():
            seen.call["direction"] = "forward"
        if is_new and capture:
            try:
                seen.call["invocation"] = capture.invocation(output, self._store)
            except Exception as error:
                obstacle = _obstacle_in(error)
        if is_new and obstacle:
            seen.call["obstacle"] = one_line(obstacle, _LONGEST_LINE)
        return output

    def _looked_at(
        self, func: Any, args: Any, kwargs: Any
    ) -> tuple[Description, Capture | None, str | None]:
        if not isinstance(func, torch._ops.OpOverload):
            name, obstacle = f"higher_order.{func.name()}.default", "it takes Python functions"
        else:
            try:
                capture = Capture(func, args, kwargs)
                if (description := capture.description()) not in self.seen:
                    capture.look_before()
                return description, capture, None
            except Exception as error:
                name, obstacle = str(func), _obstacle_in(error)
        return Description(name, (), "", obstacle, None), None, obstacle


def record_calls(model: nn.Module, run: Callable[[], object], store: Store) -> list["Call"]:
    """Each distinct call once, in the order in which they are first made."""
    with _Recorder(model, store) as recorder:
        run()
    everything: list[_Seen] = list(recorder.seen.values())
    total = sum(seen.seconds for seen in everything)
    for seen in everything:
        seen.call["share"] = round(seen.seconds / (total or 1), 5)
    return [seen.call for seen in everything]


@cache
def _stopwatch(device: str | None) -> devices.Stopwatch:
    """On a CPU it reads CPU time, which other programs do not lengthen."""
    used = accelerators_in({"device": device})
    clock = devices.waiting_clock(used) if used else time.thread_time_ns

    def stopwatch(call: devices.Call) -> tuple[Any, int]:
        started = clock()
        return call(), clock() - started

    return devices.by_events(used) or stopwatch


def _obstacle_in(error: Exception) -> str:
    """A call that cannot be stored must not stop the model."""
    return str(error) if isinstance(error, Skip) else f"{type(error).__name__}: {error}"


def _first_call(description: Description, capture: Capture | None, module: str | None) -> "Call":
    return {
        "operator": description.operator,
        "name": description.name(largest_of(capture.tensors) if capture else []),
        "params": description.params(),
        "count": 0,
        "module": module and one_line(module, _LONGEST_LINE),
        "direction": "backward",
        "share": 0,
    }
