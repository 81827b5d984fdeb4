"""Variants that change their inputs, and whether that changes their time."""

from collections.abc import Collection, Iterable
from typing import Any

from .. import arrays, devices
from ..calling import ready_to_call
from ..clocks import time
from ..holdings import Held
from ..instances import Made
from ..restoring import Saved

_MOST_CALLS = 256
_SECONDS = 0.015
_DIFFERENT_RATIO = 1.2
_DIFFERENT_NS = 500
_CONFIRMATIONS = 3  # Noise must not decide how a result is timed.

Health = dict[str, tuple[int, bool]]


def chosen(made: Made, names: Collection[str]) -> list[Held]:
    return [held for name, held in made.data().items() if name in names] if names else []


def health_of(data: Iterable[Held]) -> Health:
    """Counts each float array's denormal or non-finite values, and tells whether all are 0."""
    floats = (it for it in data if arrays.is_plain_array(it.value) and arrays.is_floating(it.value))
    return {held.name: _health(held.value) for held in floats}


def _health(array: Any) -> tuple[int, bool]:
    limits = arrays.library_of(array).finfo(array.dtype)
    sizes = abs(array.detach().cpu() if arrays.is_tensor(array) else array)
    sizes = sizes.float() if arrays.is_tensor(sizes) and limits.bits < 32 else sizes
    # Narrow floats are widened to compute, so their denormals cost nothing.
    least = float(limits.tiny) if limits.tiny < 1e-30 else 0
    is_ordinary = (sizes == 0) | ((sizes >= least) & (sizes <= limits.max))
    return int((~is_ordinary).sum()), not bool(sizes.any())


def has_decayed(made: Made, before: Health) -> bool:
    now = health_of(chosen(made, before))
    return any(now[name][0] > before[name][0] or now[name][1] > before[name][1] for name in now)


def changes_its_time(made: Made, names: Collection[str]) -> bool:
    """Calls a new instance many times over, and then times it on both states of its inputs."""
    fresh, health = Saved(chosen(made, names)), health_of(chosen(made, names))
    try:
        deadline = time.monotonic() + _SECONDS
        for count in range(1, _MOST_CALLS + 1):
            _timed_call(made)
            if count.bit_count() == 1 and has_decayed(made, health):
                return True
            if count >= 4 and time.monotonic() > deadline:
                break
        drifted = Saved(chosen(made, names))
        is_different = (_times_differ(made, fresh, drifted) for _ in range(_CONFIRMATIONS))
        return has_decayed(made, health) or all(is_different)
    except Exception:  # It used its input up.
        return True


def _times_differ(made: Made, *states: Saved) -> bool:
    deadline, rounds = time.monotonic() + _SECONDS, list[list[int]]()
    while len(rounds) < 2 or (len(rounds) < 50 and time.monotonic() < deadline):
        rounds.append([_timed_call(made, state) for state in states])
    shorter, longer = sorted(map(min, zip(*rounds, strict=True)))
    return bool(longer > _DIFFERENT_RATIO * shorter and longer - shorter > _DIFFERENT_NS)


def _timed_call(made: Made, state: Saved | None = None) -> int:
    clock = devices.waiting_clock(made.devices)
    if state:
        state.restore()
    with ready_to_call(made.timed):
        start = clock()
        made.timed.call()
        return clock() - start
