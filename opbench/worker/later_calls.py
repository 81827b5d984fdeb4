"""Checks that a variant is still right after it has been timed."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from . import arrays, mutation
from .calling import call_once
from .checking import Oracle, repeats
from .holdings import Saved, is_constant, reachable
from .instances import Instances, Made
from .outputs import snapshot

_SECONDS = 0.006  # This outlasts the warm-up, which only a job's first instance has had.
_CALLS_IN_STEP = 3


def fault_in_later_calls(
    instances: Instances,
    made: Made,
    inputs: Saved,
    first_digest: int | None,
    ask_oracle: Callable[[], Oracle],
    mode: str,
) -> str | None:
    """Calls the instance that has just been timed some more, on the inputs that it began with."""
    inputs.restore()
    output, deadline = instances.call(made), time.monotonic() + _SECONDS
    while first_digest is not None and arrays.digest(output) == first_digest:
        if time.monotonic() > deadline:
            return None
        inputs.restore()
        # Seeding is slow, and a device's generator does not show whether it was used.
        needs_seed = made.drew_random_numbers or made.devices
        output = instances.call(made) if needs_seed else call_once(made.timed)
    output, oracle = snapshot(output), ask_oracle()
    verdict = oracle.judge(made.instance, made.variant or "", output)
    if verdict["check"] != "failed" or _holds_a_generator(made):
        return None
    if _keeps_state_as_the_reference_does(instances, made, oracle, mode):
        return None
    return f"its first call is right, but a later one is not: {verdict['reason']}"


def _holds_a_generator(made: Made) -> bool:
    """A generator of its own cannot be seeded again, so its later draws cannot be checked."""
    kinds = ("Generator", "RandomState", "Random")
    return any(type(it).__name__ in kinds for it in reachable(made.call_as_written))


def _keeps_state_as_the_reference_does(
    instances: Instances, made: Made, oracle: Oracle, mode: str
) -> bool:
    """Sets each of a few calls against the same call of the reference.

    State cannot always be told from an input, so it tries with and without putting inputs back.
    """
    variant = made.variant or ""
    for restores in (True, False):
        calls = partial(_outputs_in_turn, instances, restores=restores)
        expected = calls(instances.fresh(made.case, oracle.variant))
        actual = calls(twin := instances.fresh(made.case, variant, mode))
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


def _outputs_in_turn(instances: Instances, made: Made, restores: bool) -> list[Any]:
    before, outputs = mutation.digests(made), []
    varied = (it for it in made.data().values() if restores and not is_constant(it.value))
    saved = {held.name: Saved([held]) for held in varied}
    for _ in range(_CALLS_IN_STEP):
        outputs.append(snapshot(instances.call(made)))
        for name, now in mutation.digests(made).items():
            if name in saved and now != before[name]:
                saved[name].restore()
    return outputs
