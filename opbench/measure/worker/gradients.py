"""Makes a variant's backward pass the thing that is timed and checked."""

import importlib
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from ...suite.benchmark import Benchmark, Skip, Timed
from .facts import arrays_of
from .hygiene import SEED


def mark_inputs(instance: Benchmark) -> None:
    """Unless `setup` chose which of its own tensors get gradients, all floating ones do."""
    torch = importlib.import_module("torch")
    tensors = [each for each in _tensors_of(instance) if not isinstance(each, torch.nn.Parameter)]
    if not hasattr(instance, "backward_from") and not any(each.requires_grad for each in tensors):
        for tensor in tensors:
            tensor.requires_grad_(tensor.is_floating_point() or tensor.is_complex())


def backward_of(instance: Benchmark, forward: Timed) -> Timed:
    """Runs the forward pass once. Each call then goes back through the same graph."""
    torch = importlib.import_module("torch")
    leaves = list(
        {id(x): x for x in _tensors_of(instance) if x.requires_grad and x.is_leaf}.values()
    )
    with (forward.context or nullcontext)():
        if forward.reset:
            forward.reset()
        output = forward.call()
        if hasattr(instance, "backward_from"):
            own: Timed = instance.backward_from(output, leaves)
            return replace(own, context=forward.context)
        output = forward.result() if forward.result else output
    outputs = [each for each in tensors_in(output) if each.requires_grad]
    if not (outputs and leaves):
        raise Skip("its output has no gradient with respect to the tensors that setup made")
    # Not all ones: through a softmax or a normalization, those give zero whatever the kernel does.
    chance = torch.Generator().manual_seed(SEED)
    incoming = [torch.randn(each.shape, generator=chance).to(each) for each in outputs]
    call = partial(torch.autograd.grad, outputs, leaves, incoming, True, allow_unused=True)

    def gradients() -> list[Any]:
        found = zip(call(), leaves, strict=True)
        return [torch.zeros_like(leaf) if grad is None else grad for grad, leaf in found]

    return Timed(call, forward.context, result=gradients)


def tensors_in(value: Any) -> Iterator[Any]:
    if importlib.import_module("torch").is_tensor(value):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def _tensors_of(instance: Benchmark) -> Iterator[Any]:
    return tensors_in([array for _, array in arrays_of(instance, most=None)])
