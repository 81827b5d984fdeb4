"""The call that is being probed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import repeat

from ...suite.benchmark import Timed
from .. import devices
from ..clocks import time
from ..instances import Made
from ..protocol import SAMPLE_US
from ..timing import quietly

Watch = Callable[[], AbstractContextManager[object]]


@dataclass
class Subject:
    made: Made
    timed: Timed
    is_eager: bool
    call_us: float
    seconds: float  # An instrument that repeats the call does so for this long.

    @property
    def batch(self) -> int:
        """A call that has a reset is watched alone, so that the reset is left out."""
        return 1 if self.timed.reset else max(1, round(SAMPLE_US / self.call_us))

    def call(self, watch: Watch = nullcontext, calls: int = 1) -> float:
        """Returns the microseconds for each call. The conditions are those of the timing loop."""
        call, clock = self.timed.call, devices.waiting_clock(self.made.devices)
        with quietly(self.timed):
            if self.timed.reset:
                self.timed.reset()
            with watch():
                start = clock()
                for _ in repeat(None, calls):
                    call()
                end = clock()
        return max(end - start, 1) / calls / 1000

    def turns(self) -> Iterator[None]:
        """Yields at least once, and then until the time is up."""
        deadline = time.monotonic() + self.seconds
        yield
        while time.monotonic() < deadline:
            yield
