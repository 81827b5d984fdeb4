"""A variant's callable through TorchScript or torch.compile. Imported only for those modes."""

import types
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ..suite.benchmark import Skip, Timed
from .calling import call_once, ready_to_call
from .dynamo import watcher
from .gradients import tensors_in
from .ownership import may_put_back

Call = Callable[[], object]

_CALLS_TO_OPTIMIZE = 3  # TorchScript profiles the first calls, and only then fuses


class _Inputs(torch.overrides.TorchFunctionMode):
    """Finds the tensors that a call uses but did not make, and keeps their values."""

    def __init__(self) -> None:
        super().__init__()
        self.made: dict[int, torch.Tensor] = {}
        self._found: dict[int, tuple[torch.Tensor, int, torch.Tensor]] = {}

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        for tensor in tensors_in([args, kwargs]):
            if id(tensor) not in self.made and id(tensor) not in self._found:
                self._found[id(tensor)] = (tensor, tensor._version, tensor.detach().clone())
        output = func(*args, **(kwargs or {}))
        self.made.update((id(tensor), tensor) for tensor in tensors_in(output))
        return output

    @property
    def tensors(self) -> tuple[torch.Tensor, ...]:
        return tuple(tensor for tensor, _, _ in self._found.values())

    def restore(self) -> None:
        """So that the checked call of an in-place operator sees what eager's saw."""
        for tensor, version, values in self._found.values():
            if tensor.shape != values.shape:
                tensor.data = values
            elif tensor._version != version and may_put_back([tensor])[0]:
                tensor.detach().copy_(values)


def compiled(timed: Timed, mode: str) -> Timed:
    if mode == "jit" and not hasattr(torch.jit, "trace"):
        raise Skip("this torch has no TorchScript; --use-compile takes its place")
    with ready_to_call(timed):
        with _Inputs() as inputs:
            timed.call()
        if not inputs.made:
            raise Skip("it calls no torch operator, so there is nothing to compile")
        call = _through_inductor(timed.call) if mode == "compile" else _jit(timed.call, inputs)
        for _ in range(_CALLS_TO_OPTIMIZE):
            call_once(Timed(call, reset=timed.reset))
        if mode == "compile" and watcher.found_nothing:
            raise Skip("torch.compile found nothing in it that it could compile")
        inputs.restore()
    return replace(timed, call=call)


def _through_inductor(call: Call) -> Call:
    from torch._functorch import config as autograd
    from torch._inductor import config as inductor

    autograd.donated_buffer = False  # backward goes through one graph many times
    inductor.compile_threads = 1  # a pool of helpers would still be starting during the samples

    def entry() -> object:
        return call()

    # With code of its own, a call does not first try the guards of every other case.
    own = types.FunctionType(entry.__code__.replace(), globals(), closure=entry.__closure__)
    return torch.compile(own, dynamic=False)


def _jit(call: Call, inputs: _Inputs) -> Call:
    """Scripts a module, as operator_benchmark does. Anything else is traced."""
    if isinstance(call, partial):
        module = call.func
        if getattr(module, "__name__", "") == "forward":
            module = getattr(module, "__self__", module)
        if isinstance(module, torch.nn.Module):
            with suppress(Exception):  # whatever stops scripting, tracing may still work
                scripted = partial(torch.jit.script(module).forward, *call.args, **call.keywords)
                scripted()
                return scripted
    # Passed as arguments, or they would be constants and the whole call would be folded away.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            traced = torch.jit.trace(lambda *_: call(), inputs.tensors, check_trace=False)
        except RuntimeError as error:
            raise Skip(f"TorchScript cannot trace it: {_first_sentence(error)}") from None
    for warning in caught:
        if warning.category.__name__ == "TracerWarning":
            raise Skip(f"a trace would not do all its work: {_first_sentence(warning.message)}")
    return partial(traced, *inputs.tensors)


def _first_sentence(message: object) -> str:
    return " ".join(str(message).split()).partition(". ")[0][:200]
