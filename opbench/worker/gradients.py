"""Makes a variant's backward pass the thing that is timed and checked."""

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..suite.benchmark import Benchmark, Skip, Timed
from .calling import output_of, ready_to_call
from .facts import arrays_of
from .hygiene import SEED, seed_everything

# Autograd's ways to say that this code cannot have a backward pass at all.
_REFUSAL = re.compile(
    "in-place operation|automatic differentiation|not differentiable|requires grad"
)


def is_op_bench_test(instance: Benchmark) -> bool:
    """Its backward pass is operator_benchmark's: never compiled, with the forward pass's bytes."""
    return hasattr(instance, "backward_from")


def backward_of(instance: Benchmark, make_forward: Callable[[], Timed]) -> Timed:
    """Runs the forward pass once. Each call then goes back through the same graph."""
    leaves = _leaves_of(instance)
    try:
        forward = make_forward()
        seed_everything()
        with ready_to_call(forward):
            output = forward.call()
            if is_op_bench_test(instance):
                own: Timed = instance.backward_from(output, leaves)  # type: ignore[attr-defined]
                return replace(own, context=forward.context)
            output = output_of(forward, output)
    except RuntimeError as error:
        if is_op_bench_test(instance) or not _REFUSAL.search(str(error)):
            raise
        cause = " ".join(str(error).split())[:200]
        raise Skip(f"{cause} (setup can choose its inputs with requires_grad)") from None
    return replace(_through_autograd(output, leaves), context=forward.context)


def tensors_in(value: Any) -> Iterator[Any]:
    if importlib.import_module("torch").is_tensor(value):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def _leaves_of(instance: Benchmark) -> list[Any]:
    """Unless `setup` chose which of its own tensors get gradients, all floating ones do."""
    torch = importlib.import_module("torch")
    tensors = {
        id(x): x for x in tensors_in([x for _, x in arrays_of(instance, most=None)])
    }.values()
    plain = [each for each in tensors if not isinstance(each, torch.nn.Parameter)]
    if not is_op_bench_test(instance) and not any(each.requires_grad for each in plain):
        for tensor in plain:
            tensor.requires_grad_(tensor.is_floating_point() or tensor.is_complex())
    return [each for each in tensors if each.requires_grad and each.is_leaf]


def _through_autograd(output: Any, leaves: list[Any]) -> Timed:
    torch = importlib.import_module("torch")
    outputs = [each for each in tensors_in(output) if each.requires_grad]
    if not (outputs and leaves):
        raise Skip("its output has no gradient with respect to the tensors that setup made")
    # Not all ones: through a softmax or a normalization, those give zero whatever the kernel does.
    chance = torch.Generator().manual_seed(SEED)
    incoming = [
        torch.randn(each.shape, generator=chance, device="cpu").to(each) for each in outputs
    ]
    call = partial(torch.autograd.grad, outputs, leaves, incoming, True, allow_unused=True)

    def gradients() -> list[Any]:
        found = zip(call(), leaves, strict=True)
        return [
            (torch.zeros_like(leaf) if grad is None else grad).to_dense() for grad, leaf in found
        ]

    return Timed(call, result=gradients)
