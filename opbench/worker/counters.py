"""Running totals that are read before and after each sample, outside the timed region.

To add a metric, add its total here and its heading in report/metrics.py.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from .clocks import time
from .collector import collector


def waited_ns(thread: str = "thread-self") -> int:
    """How long a thread has been ready to run without a CPU, where Linux tells."""
    with suppress(OSError, IndexError):
        descriptor = os.open(f"/proc/{thread}/schedstat", os.O_RDONLY)
        try:
            return int(os.read(descriptor, 128).split()[1])
        finally:
            os.close(descriptor)
    return 0


def _all_threads_waited_us() -> float:
    with suppress(OSError):
        return sum(waited_ns(f"self/task/{each}") for each in os.listdir("/proc/self/task")) / 1000
    return 0


COUNTERS: dict[str, Callable[[], float]] = {
    "waiting_us": _all_threads_waited_us,
    "collector_us": lambda: collector.us,
    "elapsed_us": lambda: time.perf_counter() * 1e6,  # Unlike a sample, it includes resets.
}


def read_counters() -> dict[str, float]:
    return {name: read() for name, read in COUNTERS.items()}
