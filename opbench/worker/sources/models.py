"""A user's model as a Benchmark: it is timed as it is, and it records its own calls."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from ...errors import InputError

# The list of torch's own operators must be made before the user's file adds any.
from ...recording import operators  # noqa: F401
from ...suite.benchmark import Benchmark, Timed, variant
from ...suite.catalogue import Source
from ...suite.recorded.values_file import write_arrays
from .. import arrays
from ..dynamo import watcher
from ..holdings import Held, arrays_in
from ..hygiene import seed_everything
from ..import_hooks import Execute, ImportHook
from ..live import Arguments
from .model_files import ModelState, builder_in, with_arguments

if TYPE_CHECKING:
    from ...suite.recorded.layout import Call


class Step:
    """One call of the model, with or without its backward pass."""

    def __init__(self, source: Source) -> None:
        self.file, self._has_backward = source.path, source.backward
        seed_everything()  # The file may make weights as it is imported.
        build = builder_in(source.path, source.function)
        seed_everything()
        self.model, args, kwargs = with_arguments(build())
        self._forward = partial(self.model, *args, **kwargs)
        self.arguments = Arguments(self.model.forward, args, kwargs).held
        self._state = ModelState(self.model, self.arguments)
        inputs = [x for each in self.arguments for x in arrays_in(each).values()]
        state = [*self.model.parameters(), *self.model.buffers()]
        self.digest = arrays.digest([x for x in inputs + state if arrays.is_plain_array(x)])
        tensors = filter(arrays.is_tensor, inputs + state)
        self._leaves = [x for x in tensors if x.requires_grad and x.is_leaf]
        self._versions = _versions_of(self.model)
        self._output: object = None
        self._gradients: list[torch.Tensor] = []

    def reset(self) -> None:
        if self._output is not None:
            self._state.put_back(self.outputs)
        self._output = None
        for x in self._leaves if self._has_backward else ():
            x.grad = None

    def __call__(self) -> None:
        self._output = ()  # A call that raises, or returns None, has changed the state too.
        with torch.set_grad_enabled(self._has_backward):
            self._output = [self._forward()]
            if self._has_backward:
                self._go_back()

    def outputs(self) -> list[torch.Tensor] | None:
        """A model that trains itself has none to compare, since they depend on its past calls."""
        if _versions_of(self.model) != self._versions:
            return None
        return [x.detach() for x in _tensors_of(self._output) if arrays.is_plain_array(x)] or None

    def _go_back(self) -> None:
        """It starts at the model's own loss, which is its first output of one element, if any."""
        starts = [x for x in _tensors_of(self._output) if x.requires_grad]
        if not starts:
            raise InputError("--backward needs an output that requires a gradient, and it has none")
        starts = [x for x in starts if x.numel() == 1][:1] or starts
        if [x.shape for x in starts] != [x.shape for x in self._gradients]:
            # They are made once, so that no call is recorded that is not the model's.
            self._gradients = [
                torch.ones_like(x) if x.numel() == 1 else torch.randn_like(x) / x.numel()
                for x in starts
            ]
        torch.autograd.backward(starts, self._gradients)


class WholeModel(Benchmark):
    step: ClassVar[Step]
    _opbench_remedy = ""  # A model has no tolerance to set.

    def _opbench_arguments(self) -> list[Held]:
        """What it writes to these is part of its answer."""
        return self.step.arguments

    def setup(self) -> None:
        self.step.reset()
        # A gate compares outputs only where this is equal on its two sides.
        self.weights_and_inputs = self.step.digest

    @variant(name="torch")
    def unmodified(self) -> Timed:
        return Timed(self.step, None, self.step.reset, self.step.outputs)

    # The controller consults this.

    def record(self, values_file: str, values: str) -> dict[str, Any]:
        is_compiled = self._compiles()
        from ...recording.capturing import Store
        from ...recording.recorder import record_calls  # It asks whether Dynamo is there by now.

        step, store = self.step, Store(values == "all", [self.step.file])
        with torch.compiler.set_stance("force_eager") if is_compiled else nullcontext():
            step.reset()
            step()  # A first call also fills caches and makes lazy weights, and later ones do not.
            step.reset()
            seed_everything()
            calls: list[Call] = record_calls(step.model, step, store)
        with open(values_file, "wb") as stream:
            write_arrays(stream, store.arrays)
        return {"torch": str(torch.__version__), "calls": calls, "is_compiled": is_compiled}

    def _compiles(self) -> bool:
        """Finds out without waiting for the compiler. Any other error comes again later."""
        if not hasattr(torch.compiler, "set_stance"):
            return False
        try:
            with _refusing_to_compile():
                self.step()
        except Exception:
            return True
        return watcher.has_compiled


@contextmanager
def _refusing_to_compile() -> Iterator[None]:
    """Setting a stance imports Dynamo, which takes seconds, so it waits for the model to do so."""

    def refuse(_: object = None, execute: Execute = lambda: None) -> None:
        execute()
        stack.enter_context(torch.compiler.set_stance("fail_on_recompile"))

    with ExitStack() as stack:
        if "torch._dynamo" in sys.modules:
            refuse()
        else:
            sys.meta_path.insert(0, hook := ImportHook(["torch._dynamo"], refuse))
            stack.callback(sys.meta_path.remove, hook)
        yield


def model_class(source: Source) -> type[Benchmark]:
    """The model is built once, as its file is loaded, so the settings that it makes are its own."""
    return type(source.key, (WholeModel,), {"step": Step(source), "_opbench_file": source.path})


def _tensors_of(value: Any) -> Iterator[torch.Tensor]:
    return (leaf for _, leaf in arrays.leaves(value) if isinstance(leaf, torch.Tensor))


def _versions_of(model: nn.Module) -> list[int]:
    return [x._version for x in model.parameters() if not (is_lazy(x) or x.is_inference())]
