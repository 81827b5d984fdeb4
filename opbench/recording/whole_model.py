"""A user's model as a Benchmark: it is timed as it is, and it records its own calls."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from ..errors import InputError
from ..suite.benchmark import Benchmark, Timed, variant
from ..suite.recorded.paths import ModelChoice
from ..suite.recorded.values_file import write_arrays
from ..worker import arrays
from ..worker.hygiene import seed_everything
from ..worker.model_files import builder_in, with_arguments
from . import operators  # noqa: F401  It must see torch before the user's file adds operators.

if TYPE_CHECKING:
    from ..suite.recorded.layout import Call

# Rounding adds up over a model's layers. These are shares of an output's root mean square.
_MOST_ERROR, _MOST_ERROR_IF_NARROW = 1e-3, 0.05


class Step:
    """One call of the model, with or without its backward pass."""

    def __init__(self, choice: ModelChoice) -> None:
        self.file, self._has_backward = choice["file"], choice["backward"]
        seed_everything()  # The file may make weights as it is imported.
        build = builder_in(choice["file"], choice["function"])
        seed_everything()
        self.model, args, kwargs = with_arguments(build())
        self._forward = partial(self.model, *args, **kwargs)
        inputs = [x for x in _tensors_of([args, kwargs]) if not x.is_inference()]
        self._inputs = {x: (x._version, x.detach().clone()) for x in inputs}
        state = [*self.model.parameters(), *self.model.buffers()]
        self.digest = arrays.digest([x for x in inputs + state if arrays.is_plain_array(x)])
        self._leaves = [x for x in inputs + state if x.requires_grad and x.is_leaf]
        self._versions = _versions_of(self.model)
        self._output: object = None
        self._gradients: list[torch.Tensor] = []

    def reset(self) -> None:
        self._output = None
        for x in self._leaves if self._has_backward else ():
            x.grad = None
        for x, (version, values) in self._inputs.items():
            if x._version != version:
                x.data = values.clone()
                self._inputs[x] = x._version, values

    def __call__(self) -> None:
        with torch.set_grad_enabled(self._has_backward):
            self._output = self._forward()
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

    def setup(self) -> None:
        # A gate compares outputs only where this is equal on its two sides.
        self.weights_and_inputs = self.step.digest

    @variant(name="torch")
    def unmodified(self) -> Timed:
        return Timed(self.step, None, self.step.reset, self.step.outputs)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        shapes = [[tuple(x.shape) for x in side] for side in (actual, expected)]
        assert shapes[0] == shapes[1], f"its shapes are {shapes[0]}, and not {shapes[1]}"
        error = max(map(_relative_error, actual, expected))
        if _MOST_ERROR < error <= _MOST_ERROR_IF_NARROW:
            from .recorder import has_narrow_numbers

            self.step.reset()
            if has_narrow_numbers(self.step):
                return
        assert error <= _MOST_ERROR, f"an output is {error:.2%} of its size away from base's"

    # The controller consults this.

    def record(self, values_file: str, values: str) -> dict[str, Any]:
        from .capturing import Store  # Watching imports much of torch's compiler.
        from .recorder import record_calls

        step, store = self.step, Store(values == "all", [self.step.file])
        step.reset()
        step()  # A first call also fills caches and makes lazy weights, which later ones do not.
        step.reset()
        seed_everything()
        calls: list[Call] = record_calls(step.model, step, store)
        with open(values_file, "wb") as stream:
            write_arrays(stream, store.arrays)
        return {"torch": str(torch.__version__), "calls": calls}


def model_class(name: str, choice: ModelChoice) -> type[Benchmark]:
    """The model is built once, as its file is loaded, so the settings that it makes are its own."""
    return type(name, (WholeModel,), {"step": Step(choice), "_opbench_file": choice["file"]})


def _tensors_of(value: Any) -> Iterator[torch.Tensor]:
    return (leaf for _, leaf in arrays.leaves(value) if isinstance(leaf, torch.Tensor))


def _versions_of(model: nn.Module) -> list[int]:
    return [x._version for x in model.parameters() if not (is_lazy(x) or x.is_inference())]


def _relative_error(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    ours, theirs = (x.cpu().to(torch.complex128) for x in (ours, theirs))
    if not torch.equal(ours.isfinite(), is_finite := theirs.isfinite()):
        return math.inf
    gap, size = (float(x[is_finite].norm()) for x in (ours - theirs, theirs))
    return gap / size if size else math.inf if gap else 0
