"""The timing loop. Changing what it measures means a new `method` number in reports."""

import gc
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import repeat

from ..suite.benchmark import Timed
from .clocks import time
from .collector import collector
from .counters import read_counters, waited_ns
from .devices import Stopwatch
from .dynamo import watcher
from .protocol import SAMPLE_US, Sample

WARM_UP_NS = 4_000_000
DEVICE_WARM_UP_NS = 100_000_000  # An idle accelerator takes this long to raise its clock.
WARM_UP_BATCHES = 3
_LAUNCH_BOUND = 0.8

Clock = Callable[[], int]


def _together(timed: Timed, calls: int, clock: Clock) -> int:
    call, turns = timed.call, repeat(None, calls)
    start = clock()
    for _ in turns:
        call()
    return clock() - start


def _one_by_one(timed: Timed, calls: int, clock: Clock) -> int:
    call, reset, total = timed.call, timed.reset, 0
    assert reset
    for _ in repeat(None, calls):
        reset()
        start = clock()
        call()
        total += clock() - start
    return total


def _by_events(stopwatch: Stopwatch, timed: Timed, calls: int, _: Clock) -> int:
    assert timed.reset
    total = 0
    for _turn in repeat(None, calls):
        timed.reset()
        total += stopwatch(timed.call)[1]
    return total


@contextmanager
def quietly(timed: Timed, collects: bool = False) -> Iterator[None]:
    """Enters the variant's own context, and holds the collector back unless it `collects`."""
    with (timed.context or nullcontext)():
        if not collects:
            gc.disable()
        try:
            yield
        finally:
            gc.enable()


class Timer:
    def __init__(
        self, timed: Timed, clock: Clock = time.perf_counter_ns, events: Stopwatch | None = None
    ) -> None:
        self.timed, self._clock = timed, clock
        self.sampled_calls = 0
        # The interpreter specializes a loop for what it calls, so each variant gets its own copy.
        loop = _one_by_one if timed.reset else _together
        own = types.FunctionType(loop.__code__.replace(), globals())
        self._loop = partial(_by_events, events) if events else own

    def warm_up(self, least_calls: int = 0, least_ns: int = WARM_UP_NS) -> float:
        """Returns the wall time of one call with its reset, in microseconds."""
        calls, batches, fastest = 1, 0, float("inf")
        with quietly(self.timed, collects=True):
            if least_calls:
                self._loop(self.timed, least_calls, self._clock)
            began = self._clock()
            while True:
                start = self._clock()
                self._loop(self.timed, calls, self._clock)
                end = self._clock()
                batches, fastest = batches + 1, min(fastest, max(end - start, 1) / calls)
                patience = (
                    least_ns if batches >= WARM_UP_BATCHES else max(least_ns, 10 * WARM_UP_NS)
                )
                if end - began >= patience:
                    return fastest / 1000
                calls = max(1, min(10 * calls, round(SAMPLE_US * 1000 / fastest)))

    def is_bound_by_launches(self, call_us: float) -> bool:
        """Whether the host takes about as long to make the calls as they are timed at."""
        calls, spent = 1 if self.timed.reset else max(1, round(SAMPLE_US / call_us)), [0]

        def launch() -> None:
            spent[0] = _together(self.timed, calls, time.perf_counter_ns)

        with quietly(self.timed):
            batch = replace(self.timed, call=launch)
            totals = (self._loop(batch, 1, self._clock) for _ in range(3))
            return sum(spent[0] > _LAUNCH_BOUND * total for total in totals) >= 2

    def sample(self, calls: int, lead_in: bool, collects: bool = False) -> Sample:
        if collects:
            collector.thaw()
        with quietly(self.timed, collects):
            attempts, before, waited = watcher.attempts, read_counters(), waited_ns()
            first = self._loop(self.timed, 1, self._clock) if lead_in else 0
            batch = self._loop(self.timed, calls, self._clock)
            waited, after = waited_ns() - waited, read_counters()
        every_call, made = first + batch, calls + lead_in
        self.sampled_calls += made
        # The wait may have fallen outside the timed calls, for instance in a reset.
        running = every_call - waited if waited < every_call else every_call
        return {
            "us": batch / calls / 1000,
            "every_call_us": running / made / 1000,
            "has_compiled": watcher.attempts > attempts,
            # A thread that ends takes its share of a total with it.
            "metrics": {name: max(after[name] - before[name], 0) / made for name in after},
        }


def time_plain_python() -> float:
    """Calls, attributes and small containers, as in the Python around an operator."""

    def pass_on(*args: int, **kwargs: int) -> object:
        return types.SimpleNamespace(size=len(args), **kwargs).size

    start = time.perf_counter_ns()
    for number in range(10_000):
        isinstance(pass_on(*[number, 1], dim=number % 3), int)
    return (time.perf_counter_ns() - start) / 1e9
