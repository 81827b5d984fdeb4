"""Finds calls that return the right answer without doing the work while the clock runs."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from . import arrays
from .altering import scrambled
from .calling import output_of, ready_to_call
from .checking import Oracle, largest_leaf, repeats
from .holdings import Held, Saved, reachable
from .instances import Instances, Made
from .outputs import snapshot

LEFT_TO_A_THREAD = (
    "its output changed after the call had returned, so another thread does work that is not "
    "timed; wait for that thread inside the call"
)

_STORED = (
    "it returns a stored answer: with other inputs the reference's output changes, and this "
    "variant does not compute its own again"
)
_FACTORS = (0.75, 3, -3)  # A running minimum or maximum moves only when the range grows.
_THREAD_TRIALS = 12  # The other thread may finish first by chance.
_THREAD_SECONDS = 0.002
_MOST_THREAD_SECONDS = 0.05


class Shortcuts:
    """Spoils the memory that holds the answer. A call that does its work writes it again."""

    def __init__(self, instances: Instances, made: Made, output: Any, changed: list[str]) -> None:
        self._instances, self._made, self._changed = instances, made, changed
        self._leaf = largest_leaf(output)
        self.has_spoiled = False  # The instance is then no longer fit to be timed.

    def work_in_other_threads(self) -> str | None:
        if not arrays.is_plain_array(self._leaf):
            return None
        deadline = time.process_time() + _MOST_THREAD_SECONDS  # Other load takes none of it.
        for _ in range(0 if self._is_an_input(self._leaf) else _THREAD_TRIALS):
            self.has_spoiled = True
            with _poisoned([self._leaf]), ready_to_call(timed := self._made.timed):
                try:
                    self._leaf = largest_leaf(output_of(timed, timed.call()))
                except Exception:  # An observer returns its input, and refuses a spoiled one.
                    return None
                at_return = arrays.digest(self._leaf)
                time.sleep(_THREAD_SECONDS)
                if arrays.digest(self._leaf) != at_return:
                    return LEFT_TO_A_THREAD
            if time.process_time() > deadline:
                break
        return None

    def stored_answer(self, oracle: Oracle) -> str | None:
        if oracle.is_a_view or _is_shared_by_python(self._leaf) or self._is_an_input(self._leaf):
            return None
        objects = reachable(self._made.timed.call, self._made.instance)
        try:
            holders = self._holders_of_the_answer(objects)
            is_stored = bool(holders) and self._ignores_its_inputs(objects, holders)
        except Exception:  # Spoiled data need not be valid.
            return None
        return _STORED if is_stored and oracle.depends_on(self._names_apart_from(holders)) else None

    def _holders_of_the_answer(self, objects: list[Any]) -> list[Any]:
        """The objects that the output comes from, if it is not written anew by each call."""
        leaf, again = self._leaf, self._call()
        if not arrays.is_plain_array(leaf):
            self.has_spoiled |= again is leaf
            return [leaf] if again is leaf else []
        holders = [it for it in objects if _is_twin(it, leaf)]
        holders += [leaf] if arrays.overlap(again, leaf) else []
        if not holders:
            return []
        self.has_spoiled = True
        with _poisoned(holders) as poison:
            return holders if poison is not None and arrays.digest(self._call()) == poison else []

    def _ignores_its_inputs(self, objects: list[Any], holders: list[Any]) -> bool:
        """Packed copies are scrambled too, so a variant that computes from those is cleared."""
        first = snapshot(self._call())
        others = [it for it in objects if not any(arrays.overlap(it, each) for each in holders)]
        if arrays.is_plain_array(first) and arrays.is_floating(first):
            # State stays spoiled. A cache that is keyed by content forgets it with new inputs.
            with _poisoned(holders), scrambled(others):
                after = self._call()
                if not bool((after != after).any()):
                    return True
        for factor in _FACTORS:
            with scrambled(others, factor):
                if not repeats(self._call(), first):
                    return False
        return True

    def _names_apart_from(self, holders: list[Any]) -> list[str]:
        data = self._made.data().items()
        return [name for name, it in data if not any(arrays.overlap(it.value, h) for h in holders)]

    def _is_an_input(self, leaf: Any) -> bool:
        """Working in place and returning a view are honest, also on a copy of the input."""
        data = self._made.data()
        if any(arrays.overlap(data[name].value, leaf) for name in self._changed if name in data):
            return True
        viewed = getattr(leaf, "_base" if arrays.is_tensor(leaf) else "base", None)
        inputs = (data[name].value for name in self._made.input_names if name in data)
        if not arrays.is_plain_array(viewed):
            return False
        return any(arrays.overlap(each, leaf) or _is_twin(each, viewed) for each in inputs)

    def _call(self) -> Any:
        return largest_leaf(self._instances.call(self._made))


def _is_shared_by_python(value: object) -> bool:
    """Such values are the same object each time, however they were computed."""
    return (
        value is None
        or isinstance(value, str | bytes)
        or (isinstance(value, int) and -5 <= value <= 256)
    )


def _is_twin(value: Any, leaf: Any) -> bool:
    if not arrays.is_plain_array(value) or (str(value.dtype), value.shape) != (
        str(leaf.dtype),
        leaf.shape,
    ):
        return False
    first = (0,) * leaf.ndim
    may_be = not arrays.size_of(leaf) or bool(value[first] == leaf[first])
    return may_be and arrays.digest(value) == arrays.digest(leaf)


@contextmanager
def _poisoned(holders: list[Any]) -> Iterator[int | None]:
    """Yields the digest of the spoiled values, or None if they cannot be written."""
    poison, found = arrays.copy_of(holders[0]), None
    with ExitStack() as stack:
        with suppress(RuntimeError, ValueError, NotImplementedError):
            poison[...] = math.nan if arrays.is_floating(poison) else ~poison
            for holder in holders:
                saved = Saved([Held("", holder)])
                arrays.overwrite(holder, poison)
                stack.callback(saved.restore)
            found = arrays.digest(poison) if arrays.size_of(poison) else None
        yield found
