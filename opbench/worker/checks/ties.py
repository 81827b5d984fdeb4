"""Among equal values, any order is right for `topk`, `sort` and `argmax`."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .. import arrays

_ORDERING = {"topk", "sort", "argsort", "argmax", "argmin", "max", "min", "kthvalue"}


def keys_ordered_in(call: Callable[[], object]) -> list[Any]:
    """The tensors that the call gives to torch to be ordered."""
    found: list[Any] = []
    if (torch := sys.modules.get("torch")) is None:
        return found

    class Watcher(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(func, "__name__", "") in _ORDERING and args and arrays.is_tensor(args[0]):
                found.append(args[0].detach().to("cpu", copy=True))
            return func(*args, **kwargs or {})

    with Watcher():
        call()
    return found


def differ_only_in_ties(actual: Any, expected: Any, keys: Any) -> bool:
    """Whether both are indices that pick the same largest or smallest keys."""
    library = arrays.library_of(keys)
    ours, theirs = (library.asarray(it) for it in (actual, expected))
    return any(_pick_alike(*rows) for rows in _as_rows(keys, ours, theirs))


def _as_rows(keys: Any, ours: Any, theirs: Any) -> Iterator[list[Any]]:
    """The three as matrices, for each axis that the indices could run along."""
    if theirs.ndim <= 1:
        yield [each.reshape(1, -1) for each in (keys, ours, theirs)]
    shape, own = tuple(keys.shape), tuple(theirs.shape)
    for axis in range(keys.ndim):
        others = shape[:axis] + shape[axis + 1 :]
        if others in (own, own[:axis] + own[axis + 1 :]):
            whole = (
                it.reshape(*shape[:axis], -1, *shape[axis + 1 :]) for it in (keys, ours, theirs)
            )
            moved = (arrays.library_of(keys).moveaxis(each, axis, -1) for each in whole)
            yield [each.reshape(math.prod(others), -1) for each in moved]


def _pick_alike(keys: Any, ours: Any, theirs: Any) -> bool:
    library, count = arrays.library_of(keys), theirs.shape[1]
    if any(it.min() < 0 or it.max() >= keys.shape[1] for it in (ours, theirs)):
        return False
    rows = library.arange(len(keys))[:, None]
    picked, in_order = keys[rows, theirs], ours[rows, ours.argsort()]
    if (in_order[:, 1:] == in_order[:, :-1]).any() or (keys[rows, ours] != picked).any():
        return False
    above = (keys > library.amin(picked, 1)[:, None]).sum(1)
    below = (keys < library.amax(picked, 1)[:, None]).sum(1)
    return bool((above < count).all() or (below < count).all())
