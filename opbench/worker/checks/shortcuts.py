"""Finds calls that return the right answer without doing the work while the clock runs."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .. import arrays
from ..calling import output_of, ready_to_call
from ..clocks import time
from ..holdings import reachable
from ..instances import Instances, Made
from ..restoring import Saved
from .altering import Alterable, OffLimits, alterable
from .answers import largest_leaf
from .mutation import chosen
from .oracle import Oracle
from .outputs import repeats, snapshot

LEFT_TO_A_THREAD = (
    "its output changed after the call had returned, so another thread does work that is not "
    "timed; wait for that thread inside the call"
)

_STORED = (
    "it returns a stored answer: with other inputs the reference's output changes, and this "
    "variant does not compute its own again"
)
_LEFT_OUT = "not checked for {}, since that would write to memory that is not opbench's own"
_FACTORS = (0.75, 3, -3)  # A running minimum or maximum moves only when the range grows.
_THREAD_TRIALS = 12  # The other thread may finish first by chance.
_THREAD_SECONDS = 0.002
_MOST_THREAD_SECONDS = 0.05


class Shortcuts:
    """Spoils the memory that holds the answer. A call that does its work writes it again.

    That is done on an instance of its own, and only where some memory does hold the answer.
    """

    def __init__(self, instances: Instances, made: Made, output: Any, changed: list[str]) -> None:
        self._instances, self._made, self._changed = instances, made, changed
        self._leaf = largest_leaf(output)
        self.left_out: list[str] = []

    def work_in_other_threads(self) -> str | None:
        if not arrays.is_plain_array(self._leaf) or self._is_an_input(self._leaf):
            return None
        try:
            if not arrays.overlap(self._call(), self._leaf):
                return self._late_write(None)
            with alterable(self._instances, self._made.case) as subject:
                return self._on(subject)._late_write(subject)
        except OffLimits:
            self.left_out.append(_LEFT_OUT.format("work that is left to another thread"))
        except Exception:  # It used its input up, or refuses a spoiled one as an observer does.
            pass
        return None

    def stored_answer(self, oracle: Oracle) -> str | None:
        if oracle.is_a_view or _is_shared_by_python(self._leaf) or self._is_an_input(self._leaf):
            return None
        try:
            if not self._holders_of_the_answer():
                return None
            with alterable(self._instances, self._made.case) as subject:
                inputs = self._on(subject)._ignored_inputs(subject)
            if inputs and not subject.is_faithful:
                raise OffLimits
        except OffLimits:
            self.left_out.append(_LEFT_OUT.format("a stored answer"))
            return None
        except Exception:  # Spoiled data need not be valid.
            return None
        return _STORED if inputs and oracle.depends_on(inputs) else None

    def _on(self, subject: Alterable) -> "Shortcuts":
        old = self._made
        made = self._instances.make(subject.instance, old.case, old.variant, "eager")
        subject.require_privacy(made.timed.call)
        return Shortcuts(self._instances, made, self._instances.call(made), self._changed)

    def _late_write(self, subject: Alterable | None) -> str | None:
        """A buffer that is used again is spoiled first, since a late write would not change it."""
        deadline = time.process_time() + _MOST_THREAD_SECONDS  # Other load takes none of it.
        inputs = Saved(chosen(self._made, self._changed))
        for _ in range(_THREAD_TRIALS):
            inputs.restore()
            spoiling: AbstractContextManager[object] = (
                subject.poisoned([self._leaf]) if subject else nullcontext()
            )
            with spoiling, ready_to_call(timed := self._made.timed):
                self._leaf = largest_leaf(output_of(timed, timed.call()))
                at_return = arrays.digest(self._leaf)
                time.sleep(_THREAD_SECONDS)
                if arrays.digest(self._leaf) != at_return:
                    return LEFT_TO_A_THREAD
            if time.process_time() > deadline:
                break
        return None

    def _objects(self) -> list[Any]:
        return reachable(self._made.timed.call, self._made.instance)

    def _holders_of_the_answer(self) -> list[Any]:
        """The objects that the output may come from, if it is not computed by each call."""
        leaf, again = self._leaf, self._call()
        if not arrays.is_plain_array(leaf):
            return [leaf] if again is leaf else []
        holders = [it for it in self._objects() if _is_twin(it, leaf)]
        return holders + ([leaf] if arrays.overlap(again, leaf) else [])

    def _ignored_inputs(self, subject: Alterable) -> list[str]:
        """The names of its inputs, if it returns what is stored and follows none of them."""
        if not (holders := self._holders_of_the_answer()):
            return []
        if arrays.is_plain_array(self._leaf):
            with subject.poisoned(holders) as poison:
                if poison is None or arrays.digest(self._call()) != poison:
                    return []
        return self._names_apart_from(holders) if self._ignores_its_inputs(subject, holders) else []

    def _ignores_its_inputs(self, subject: Alterable, holders: list[Any]) -> bool:
        """Packed copies are scrambled too, so a variant that computes from those is cleared."""
        first, objects = snapshot(self._call()), self._objects()
        others = [it for it in objects if not any(arrays.overlap(it, each) for each in holders)]
        if arrays.is_plain_array(first) and arrays.is_floating(first):
            # State stays spoiled. A cache that is keyed by content forgets it with new inputs.
            with subject.poisoned(holders), subject.scrambled(others):
                after = self._call()
                if not bool((after != after).any()):
                    return True
        for factor in _FACTORS:
            with subject.scrambled(others, factor):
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
