"""What an operator does with its arguments, as far as recording and replaying must know."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from ..worker.gradients import tensors_in

_IGNORES_ITS_FIRST = re.compile(
    r"new_\w+|(empty|zeros|ones|full|rand\w*)_like|(copy|fill|zero|resize|set)_"
    r"|(bernoulli|uniform|normal|random|exponential|geometric|cauchy|log_normal)_"
)
_LEAVES_MEMORY_UNSET = re.compile(r"(new_|_)?empty\w*|resize_\w*")
_DEPENDS_ON_ORDER = re.compile(
    "sort|topk|kthvalue|median|quantile|unique|nonzero|bucketize|hist|multinomial|isin|nms"
    "|linalg|cholesky|triangular|grid_sampler|ctc_loss|softmax|attention"
)


def function_of(operator: Any) -> str:
    return str(operator).split(".")[1]


def named_arguments(
    operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[tuple[Any, Any]]:
    """Pairs each argument of the schema that was given with its value."""
    for index, argument in enumerate(operator._schema.arguments):
        if index < len(args):
            yield argument, args[index]
        elif argument.name in kwargs:
            yield argument, kwargs[argument.name]


def unread_tensors(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> set[int]:
    """The ids of the tensors whose values make no difference. They may be unset memory."""
    is_view = operator.is_view and not _is_composite(operator)
    ignores_first = (
        is_view
        or changes_only_layout(operator)
        or function_of(operator) == "_unsafe_view"
        or (operator.namespace == "aten" and _IGNORES_ITS_FIRST.fullmatch(function_of(operator)))
    )
    read, unread = set[int](), set[int]()
    for index, (argument, value) in enumerate(named_arguments(operator, args, kwargs)):
        is_unread = argument.is_out or (index == 0 and ignores_first)
        (unread if is_unread else read).update(map(id, tensors_in(value)))
    return unread - read


def written_tensors(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    return [
        tensor
        for argument, value in named_arguments(operator, args, kwargs)
        if argument.alias_info and argument.alias_info.is_write
        for tensor in tensors_in(value)
    ]


def changes_only_layout(operator: Any) -> bool:
    return torch.Tag.inplace_view in operator.tags


def leaves_memory_unset(operator: Any) -> bool:
    return bool(_LEAVES_MEMORY_UNSET.fullmatch(function_of(operator)))


def depends_on_order(operator: Any) -> bool:
    """Whether its time or its success may depend on where each value stands."""
    return bool(_DEPENDS_ON_ORDER.search(function_of(operator)))


def sees_whole_storage(operator: Any) -> bool:
    return function_of(operator).startswith("as_strided")


def main_output(operator: Any, output: Any) -> Any:
    """A forward call's later outputs are workspaces and indices, which builds fill differently."""
    return output[0] if type(output) is tuple and "backward" not in str(operator) else output


def _is_composite(operator: Any) -> bool:
    """Such an operator, as `reshape` is, may copy although its schema promises a view."""
    return bool(
        operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
    )
