"""Checks that a variant is still right after it has been timed."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .. import arrays
from ..calling import call_once
from ..clocks import time
from ..holdings import is_constant, reachable
from ..instances import Instances, Made
from ..ownership import may_put_back
from ..protocol import Caution
from ..restoring import Saved
from .answers import Answer, answer_of, arrays_of_setup
from .oracle import Oracle
from .outputs import repeats, snapshot

_LEAST_SECONDS = 0.006  # This outlasts the warm-up, which only a job's first instance has had.
_MOST_SECONDS = 4
_LEAST_CALLS, _LEAST_AGE = 6, 32  # The age also counts the calls that were timed.
_CALLS_IN_STEP = 3


class LaterCalls:
    """Calls the instance that has just been timed some more, on the inputs that it began with."""

    def __init__(self, instances: Instances, made: Made, inputs: Saved, age: int) -> None:
        self._instances, self._made, self._inputs = instances, made, inputs
        self._wanted = max(_LEAST_CALLS, _LEAST_AGE - age)
        self.left_out: list[str] = []

    def fault(self, digest: int | None, ask_oracle: Callable[[], Oracle], mode: str) -> str | None:
        """`digest` is that of the first output. An output that has it needs no judging."""
        made, right = self._made, {digest}
        for output in self._outputs():
            if (digest := arrays.digest(output)) is not None and digest in right:
                continue
            output, oracle = snapshot(output), ask_oracle()
            verdict = oracle.judge(made.instance, made.variant or "", output)
            if verdict["check"] == "passed":
                right.add(digest)
            elif (
                verdict["check"] == "unchecked"
                or _holds_a_generator(made)
                or _keeps_state_as_the_reference_does(made, oracle, mode)
            ):
                break
            else:
                return f"its first call is right, but a later one is not: {verdict['reason']}"
        return None

    def side_effect(self, oracle: Oracle) -> Caution | None:
        """Given the written arrays as they began, each call must write what the first did."""
        reference = self._instances.fresh(self._made.case, oracle.variant)
        self._instances.enter(reference)
        found = arrays_of_setup(reference).items()
        start = {
            k: arrays.copy_of(v)
            for k, v in found
            if k in oracle.answer.left and arrays.is_plain_array(v)
        }

        def caution_in_a_call(made: Made) -> Caution | None:
            self._instances.enter(made)
            own = {k: v for k, v in arrays_of_setup(made).items() if k in start}
            for (name, array), may in zip(own.items(), may_put_back([*own.values()]), strict=True):
                if may and arrays.is_plain_array(array) and array.shape == start[name].shape:
                    arrays.overwrite(array, start[name])
            answer = answer_of(self._instances, made).like(oracle.answer.written)
            return oracle.side_effect(replace(answer, output=None).copied(), oracle.answer)

        # A reference that counts its own steps writes something else each time too.
        if not start or any(caution_in_a_call(reference) for _ in range(2)):
            return None
        deadline = time.monotonic() + _MOST_SECONDS
        for _ in range(_LEAST_CALLS):
            self._inputs.restore()
            if (caution := caution_in_a_call(self._made)) or time.monotonic() > deadline:
                return caution
        return None

    def _outputs(self) -> Iterator[Any]:
        made, started = self._made, time.monotonic()
        for count in itertools.count(1):
            self._instances.enter(made)
            self._inputs.restore()
            # Seeding is slow, and not every device's generator shows whether it was used.
            needs_seed = count == 1 or made.drew_random_numbers or made.devices
            yield self._instances.call(made) if needs_seed else call_once(made.timed)
            seconds = time.monotonic() - started
            if count >= self._wanted and seconds > _LEAST_SECONDS:
                return
            if seconds > _MOST_SECONDS:
                self.left_out.append(f"only {count} of {self._wanted} later calls were checked")
                return


def side_effect_in_later_calls(made: Made, oracle: Oracle, mode: str) -> Caution | None:
    """State that starts at zero hides a wrong update of it until the second call."""
    ours = oracle.instances.fresh(made.case, made.variant or "", mode)
    *_, actual = _answers_in_turn(oracle, ours, restores=True)
    *_, expected = _answers_in_turn(oracle, oracle.instances.fresh(made.case, oracle.variant), True)
    return oracle.side_effect(actual, expected)


def _holds_a_generator(made: Made) -> bool:
    """A generator of its own cannot be seeded again, so its later draws cannot be checked."""
    kinds = ("Generator", "RandomState", "Random")
    return any(type(it).__name__ in kinds for it in reachable(made.call_as_written))


def _keeps_state_as_the_reference_does(made: Made, oracle: Oracle, mode: str) -> bool:
    """Sets each of a few calls against the same call of the reference.

    State cannot always be told from an input, so it tries with and without putting inputs back.
    """
    variant, fresh = made.variant or "", partial(oracle.instances.fresh, made.case)
    for restores in (True, False):
        expected = [it.output for it in _answers_in_turn(oracle, fresh(oracle.variant), restores)]
        twin = fresh(variant, mode)
        actual = [it.output for it in _answers_in_turn(oracle, twin, restores)]
        if _is_steady(expected):
            if _is_steady(actual):
                return False
            continue
        verdicts = map(partial(oracle.judge, twin.instance, variant), actual, expected)
        if all(verdict["check"] != "failed" for verdict in verdicts):
            return True
    return False


def _is_steady(outputs: list[Any]) -> bool:
    return all(repeats(each, outputs[0]) for each in outputs[1:])


def _answers_in_turn(oracle: Oracle, made: Made, restores: bool) -> Iterator[Answer]:
    """Each answer counts as made from what the first call found."""
    oracle.instances.enter(made)
    varied = (it for it in made.data().values() if restores and not is_constant(it.value))
    saved, before = {held.name: Saved([held]) for held in varied}, None
    for _ in range(_CALLS_IN_STEP):
        answer = answer_of(oracle.instances, made)
        before = before or answer.before
        yield replace(answer.only(oracle.answer.left).copied(), before=before)
        for name in saved.keys() & answer.changed:
            saved[name].restore()
