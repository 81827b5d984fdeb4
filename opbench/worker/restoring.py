"""Puts data back as it was."""

import copy
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import Any

from . import arrays
from .holdings import COLLECTIONS, Held, Slots, state_in
from .ownership import may_put_back


class Saved:
    """Copies of some data, which `restore` writes back into the same objects, where it may."""

    def __init__(self, data: Iterable[Held]) -> None:
        self._copies = [(held, _copied(held.value)) for held in data]

    @cached_property
    def _restorable(self) -> list[tuple[Held, Any]]:
        allowed = may_put_back([held.value for held, _ in self._copies])
        return list(compress(self._copies, allowed))

    def restore(self) -> None:
        for (_, value, rebind), saved in self._restorable:
            if isinstance(saved, Checkpoint):
                saved.restore()
            elif isinstance(value, Slots):
                for name, item in value.items():
                    object.__setattr__(value.owner, name, item)
            elif isinstance(value, list | bytearray):
                value[:] = saved
            elif isinstance(value, deque):
                value.clear()
                value.extend(saved)
            elif isinstance(value, set | dict):
                value.clear()
                value.update(saved)
            else:
                arrays.overwrite(value, saved)
            if rebind:
                rebind(value)


class Checkpoint:
    """All the state that a value leads to. Only the parts that a call changes are put back."""

    def __init__(self, root: object) -> None:
        parts = (Held("", it.value) for it in state_in(Held("", root)))
        self._parts = [(it.value, _mark_of(it.value), Saved([it])) for it in parts]
        self._is_narrowed = False

    def narrow(self) -> None:
        """Ask after a call. Every call starts from this state, so it changes the same parts."""
        if not self._is_narrowed:
            self._parts, self._is_narrowed = self._changed(), True

    def restore(self) -> None:
        if not self._is_narrowed and self._changed():
            self.narrow()
        for _, _, saved in self._parts if self._is_narrowed else ():
            saved.restore()

    def _changed(self) -> list[tuple[Any, object, Saved]]:
        return [part for part in self._parts if _mark_of(part[0]) != part[1]]


def _copied(value: Any) -> Any:
    if isinstance(value, COLLECTIONS):
        return None if isinstance(value, Slots) else copy.copy(value)
    is_an_array = arrays.is_tensor(value) or arrays.is_numpy(value)
    return arrays.copy_of(value) if is_an_array else Checkpoint(value)


def _mark_of(part: Any) -> object:
    """A container's items are known by identity, and the saved copy keeps them alive."""
    if isinstance(part, COLLECTIONS):
        part = Slots(part.owner) if isinstance(part, Slots) else part
        return list(map(id, part.values() if isinstance(part, dict) else part))
    return arrays.digest(part)
