"""The model of a file.py:function, with its arguments and the state that a call changes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from ...errors import InputError, unknown
from .. import arrays
from ..holdings import Held, arrays_in
from ..ownership import accesses
from ..restoring import Checkpoint
from .files import import_file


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


class ModelState:
    """What a model's call changes, such as a KV cache, and each call must find as it was."""

    def __init__(self, model: nn.Module, arguments: list[Held]) -> None:
        found = [x for each in arguments for x in arrays_in(each).values() if arrays.is_tensor(x)]
        for x, access in zip(found, accesses(found), strict=True):
            if access == "shared":
                x.data = x.data.clone()  # A mapped file is then neither written nor left changed.
        self._model, self._calls = model, 0
        self._arguments = Checkpoint([each.value for each in arguments])
        self._own: Checkpoint | None = None
        self._first_output: int | None = None

    def put_back(self, output: Callable[[], object]) -> None:
        """To be called once after each call.

        The model's own state is put back, to what its first call left, only if it changes the
        output. So lazy caches stay warm, and a counter or a leak has the cost that it really has.
        """
        self._calls += 1
        if self._calls == 1:
            self._own, self._first_output = Checkpoint(self._model), arrays.digest(output())
            self._arguments.narrow()
        elif self._calls == 2 and self._own:
            self._own.narrow()
            if self._model.training or arrays.digest(output()) == self._first_output:
                self._own = None
        self._arguments.restore()
        if self._own and self._calls > 1:
            self._own.restore()
