"""The probes that use torch's profiler."""

import sys
from functools import partial
from typing import Any

from ..footprint import peak_bytes
from ..profiler import allocations_in, profiling, self_times
from ..protocol import Allocations, Operators
from .subject import Subject


def operators(subject: Subject) -> Operators | None:
    """The fastest call is the one that the profiler and the machine disturbed least."""
    if "torch" not in sys.modules:
        return None
    fastest: tuple[float, list[Any]] = (float("inf"), [])
    for _ in subject.turns():
        threads: list[Any] = []
        if (us := subject.call(partial(profiling, threads))) < fastest[0]:
            fastest = us, threads
    return {"us": fastest[0], "by_name": self_times(fastest[1])}


def allocations(subject: Subject) -> Allocations:
    threads: list[Any] = []
    subject.call(partial(profiling, threads, with_memory=True))
    sizes = [size for size in allocations_in(threads) if size > 0]
    peak = peak_bytes(subject.timed, subject.made.devices)
    return {"peak_bytes": peak, "count": len(sizes), "total_bytes": sum(sizes)}
