"""Makes a recorded call's arguments again, and a callable that repeats the call on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from ..suite.benchmark import Skip, Timed
from ..suite.recorded.values_file import Array
from . import traits, values
from .operators import find_operator

if TYPE_CHECKING:
    from ..suite.recorded.layout import Invocation, Storage


class Rebuilt:
    def __init__(
        self,
        name: str,
        invocation: "Invocation",
        read: Callable[[str], Array],
        trusted_files: Sequence[str],
    ) -> None:
        self.operator = find_operator(name, trusted_files)
        self._is_random = invocation["is_random"]
        known = [argument.name for argument in self.operator._schema.arguments]
        if len(invocation["args"]) > len(known) or invocation["kwargs"].keys() - set(known):
            raise Skip(f"{name} takes other arguments in torch {torch.__version__}")
        storages = [_storage(it, seed, read) for seed, it in enumerate(invocation["storages"])]
        self._tensors = [
            storages[it["storage"]].as_strided(it["shape"], it["strides"], it["offset"]).detach()
            for it in invocation["tensors"]
        ]
        self.args = self._decoded(invocation["args"])
        self.kwargs = {name: self._decoded(it) for name, it in invocation["kwargs"].items()}

    def timed(self) -> Timed:
        call = partial(self.operator, *self.args, **self.kwargs)
        written = traits.written_tensors(self.operator, self.args, self.kwargs)
        unread = traits.unread_tensors(self.operator, self.args, self.kwargs)
        if traits.changes_only_layout(self.operator):
            undoing = [
                partial(x.set_, x.untyped_storage(), x.storage_offset(), x.shape, x.stride())
                for x in written
            ]
        else:
            undoing = [partial(x.copy_, x.clone()) for x in written if id(x) not in unread]

        def reset() -> None:
            for undo in undoing:
                undo()

        def result() -> object:
            if self._is_random or traits.leaves_memory_unset(self.operator):
                return None
            reset()
            output = call()
            return written if output is None else traits.main_output(self.operator, output)

        return Timed(call, None, reset if undoing else None, result)

    def _decoded(self, value: Any) -> Any:
        match value:
            case list():
                return [self._decoded(item) for item in value]
            case {"made_by": operator, "args": args}:
                return find_operator(operator)(*self._decoded(args))
            case {"tensor": index}:
                return self._tensors[index]
            case {"device": device}:
                return torch.device(device)
            case {"torch": name}:
                return values.torch_constant(name)
            case {"float": text}:
                return float(text)
            case {"complex": parts}:
                return complex(*parts)
        return value


def _storage(storage: "Storage", seed: int, read: Callable[[str], Array]) -> torch.Tensor:
    dtype = values.torch_constant(storage["dtype"])
    if not isinstance(dtype, torch.dtype) or storage["dtype"].startswith("q"):
        raise Skip(f"a storage cannot be of {storage['dtype']}")
    if storage["device"] == "meta":
        return torch.empty(storage["size"], dtype=dtype, device="meta")
    array = None if storage["values"] is None else read(storage["values"])
    return values.filled(array, dtype, storage["size"], seed).to(storage["device"])
