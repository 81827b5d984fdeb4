"""Builds the model of a file.py:function."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from ..errors import InputError, unknown
from .loading import import_file


def builder_in(file: str, name: str) -> Callable[..., Any]:
    members = vars(import_file(Path(file)))
    if not callable(function := members.get(name)):
        own = [key for key, value in members.items() if callable(value)]
        raise InputError(unknown("function", name, own))
    return function  # type: ignore[no-any-return]


def with_arguments(made: Any) -> tuple[nn.Module, tuple[Any, ...], dict[str, Any]]:
    """Takes what a builder returned. A tokenizer's output is a Mapping, though not a dict."""
    match made:
        case (nn.Module() as module, Mapping() as keywords):
            return module, (), dict(keywords)
        case (nn.Module() as module, tuple() | list() as inputs):
            return module, tuple(inputs), {}
        case (nn.Module() as module, Tensor() as tensor):
            return module, (tensor,), {}
    kinds = made if isinstance(made, tuple | list) else [made]
    raise InputError(
        "it must return a torch.nn.Module and its inputs (a tensor, a tuple or a dict), "
        f"not ({', '.join(type(each).__name__ for each in kinds[:5])})"
    )
