"""Keeps each case's compilation to itself, and follows what its first calls compile."""

from contextlib import suppress

from ..suite.case import CaseSpec
from .calling import call_repeatedly
from .clocks import time
from .dynamo import empty_caches, watcher
from .instances import Instances, Made
from .protocol import Compilation

# A counter that is guarded reaches the recompile limit in about ten calls.
_MOST_CALLS, _FEWEST_CALLS = 32, 3
_MOST_SECONDS = 2


class Compilations:
    """What is compiled while a model is built or a test starts belongs to the next job."""

    def __init__(self, instances: Instances, mode: str) -> None:
        self._instances, self._mode = instances, mode
        self._is_claimed = False

    def claim(self) -> None:
        """To be called before something runs that may compile."""
        if self._is_claimed:
            watcher.forget()
        self._is_claimed = True

    def release(self) -> None:
        watcher.forget()
        self._is_claimed = False

    def after_the_first_call(self, made: Made, is_undisturbed: bool) -> Compilation:
        """If checks have compiled since, or used its inputs up, it starts again."""
        if is_undisturbed:
            return _followed(made, first=1)
        seconds = watcher.seconds
        found = self._from_the_start(made.case, made.variant or "")
        return {**found, "seconds": max(seconds, found["seconds"])}

    def cold_seconds(self, case: CaseSpec, variant: str) -> float:
        with empty_caches():
            return self._from_the_start(case, variant)["seconds"]

    def _from_the_start(self, case: CaseSpec, variant: str) -> Compilation:
        watcher.forget()
        self._instances.enter(made := self._instances.fresh(case, variant, self._mode))
        try:
            return _followed(made, first=0)
        finally:
            watcher.forget()


def _followed(made: Made, first: int) -> Compilation:
    """A backward pass is compiled outside Dynamo, so a call that compiles counts in full."""
    plain, compiling = list[float](), list[float]()
    seconds = watcher.seconds
    with suppress(Exception):  # If a call fails when it is timed too, that says so.
        for watcher.call in range(first, _MOST_CALLS):
            attempts, started = watcher.attempts, time.perf_counter()
            call_repeatedly(made.timed, 1)
            has_compiled = watcher.attempts > attempts or watcher.call == 0
            (compiling if has_compiled else plain).append(time.perf_counter() - started)
            if len(plain) >= _FEWEST_CALLS and sum(plain) > _MOST_SECONDS:
                break
    seconds += sum(compiling) - len(compiling) * min(plain, default=0)
    return {**watcher.compilation(), "seconds": round(max(seconds, 0), 4)}
