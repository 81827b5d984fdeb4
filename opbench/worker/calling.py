"""One untimed call of a Timed."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from ..suite.benchmark import Timed


@contextmanager
def ready_to_call(timed: Timed) -> Iterator[None]:
    """Enters the context and resets, as is done before every timed call."""
    with (timed.context or nullcontext)():
        if timed.reset:
            timed.reset()
        yield


def output_of(timed: Timed, returned: object) -> object:
    """What is checked of a call that returned this. Ask while still in the context."""
    return timed.result() if timed.result else returned


def call_once(timed: Timed) -> object:
    with ready_to_call(timed):
        return output_of(timed, timed.call())
