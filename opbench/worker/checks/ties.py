"""Among equal values, any order is right for `topk`, `sort` and `argmax`."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from .. import arrays

_IN_TORCH = {"topk", "sort", "argsort", "argmax", "argmin", "max", "min", "kthvalue"}
_IN_NUMPY = {"argsort", "argmax", "argmin", "argpartition"}


def keys_ordered_in(call: Callable[[], object]) -> list[Any]:
    """The arrays that the call has torch or NumPy order, to get indices."""
    found: list[Any] = []

    def on_event(_: object, event: str, method: Any) -> None:
        """NumPy's functions all end in a method of the array."""
        is_ordering = event == "c_call" and method.__name__ in _IN_NUMPY
        if is_ordering and arrays.is_numpy(keys := method.__self__):
            found.append(keys.copy())

    with ExitStack() as stack:
        if "torch" in sys.modules:
            stack.enter_context(_watching_torch(found))
        stack.callback(sys.setprofile, sys.getprofile())
        sys.setprofile(on_event)
        call()
    return found


def _watching_torch(found: list[Any]) -> Any:
    from torch.overrides import TorchFunctionMode

    class Watcher(TorchFunctionMode):
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            name, made = getattr(func, "__name__", ""), func(*args, **kwargs or {})
            if name in _IN_TORCH and args and (name.startswith("arg") or isinstance(made, tuple)):
                found.append(args[0].detach().to("cpu", copy=True))
            return made

    return Watcher()


def differ_only_in_ties(actual: Any, expected: Any, keys: Any) -> bool:
    """Whether both are indices that pick the same largest or smallest keys."""
    ours, theirs = (_beside(keys, it) for it in (actual, expected))
    return any(_pick_alike(*rows) for rows in _as_rows(keys, ours, theirs))


def _beside(keys: Any, values: Any) -> Any:
    """Torch's default device may be a card, and the keys are on the CPU."""
    where = {"device": keys.device} if arrays.is_tensor(keys) else {}
    return arrays.library_of(keys).asarray(values, **where)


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
    rows = _beside(keys, [*range(len(keys))])[:, None]
    picked, in_order = keys[rows, theirs], ours[rows, ours.argsort()]
    if (in_order[:, 1:] == in_order[:, :-1]).any() or (keys[rows, ours] != picked).any():
        return False
    above = (keys > library.amin(picked, 1)[:, None]).sum(1)
    below = (keys < library.amax(picked, 1)[:, None]).sum(1)
    return bool((above < count).all() or (below < count).all())
