"""What a call takes from the machine: wall time, CPU time, threads and fresh pages."""

import functools
import mmap
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..clocks import time
from ..counters import waited_ns
from ..protocol import Flushing, Usage
from .subject import Subject

_BUSY_SHARE = 0.03  # A thread has a part in the work if it runs for this much of the time.
_PAGES_TO_PRICE = 256
_THREAD_CLOCK = 6  # Linux makes a thread's CPU clock from its id and these bits.


def usage(subject: Subject) -> Usage:
    batches: list[tuple[float, float, float, float]] = []
    counts: list[tuple[float, float, int]] = []
    calls = subject.batch

    @contextmanager
    def counting() -> Iterator[None]:
        queued, faults, running = waited_ns(), _page_faults(), time.thread_time_ns()
        yield
        running, faults = time.thread_time_ns() - running, _page_faults() - faults
        counts.append((running / calls / 1000, (waited_ns() - queued) / calls / 1000, faults))

    started, threads = time.perf_counter_ns(), _thread_times()
    before = resource.getrusage(resource.RUSAGE_SELF)
    for _ in subject.turns():
        wall = subject.call(counting, calls)
        running, queued, faults = counts.pop()
        # Waiting for a CPU is the doing of other programs.
        own = min(wall, max(wall - queued, running)) if queued < wall else wall
        batches.append((wall, own, max(own - running, 0), faults / calls))
    spent = [
        (ran - threads.get(thread, (0, 0))[0], waited - threads.get(thread, (0, 0))[1])
        for thread, (ran, waited) in _thread_times().items()
    ]
    after, elapsed = resource.getrusage(resource.RUSAGE_SELF), time.perf_counter_ns() - started
    system = after.ru_stime - before.ru_stime
    cpu = max(after.ru_utime - before.ru_utime + system, 1e-9)
    busy_cpus = (cpu * 1e9 + sum(waited for _, waited in spent)) / elapsed
    busy = sum(ran + waited > _BUSY_SHARE * elapsed for ran, waited in spent)
    _, us, asleep_us, page_faults = min(batches)
    return {
        "us": us,
        "asleep_us": asleep_us,
        "page_faults": page_faults,
        "system_share": system / cpu,
        "threads": max(busy, round(busy_cpus), 1),  # Threads may start and end within the call.
        "busy_cpus": busy_cpus,
        "fault_us": _fault_us(),
    }


def flushing(subject: Subject) -> Flushing | None:
    """Times the call with and without denormal numbers, which shows what they cost."""
    torch = sys.modules.get("torch")
    was_flushing = sys.float_info.min / 2 == 0
    if torch is None or not torch.set_flush_denormal(was_flushing):
        return None
    plain, flushed = [], []
    try:
        for _ in subject.turns():
            torch.set_flush_denormal(True)
            flushed.append(subject.call(calls=subject.batch))
            torch.set_flush_denormal(was_flushing)
            plain.append(subject.call(calls=subject.batch))
    finally:
        torch.set_flush_denormal(was_flushing)
    return {"us": min(plain), "flushed_us": min(flushed)}


def _page_faults() -> int:
    used = resource.getrusage(resource.RUSAGE_SELF)
    return used.ru_minflt + used.ru_majflt


def _thread_times() -> dict[str, tuple[int, int]]:
    """The nanoseconds that each thread has run, and waited for a CPU, where Linux tells."""
    times = {}
    with suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with suppress(OSError):  # It may have ended.
                ran = time.clock_gettime_ns(~int(thread) << 3 | _THREAD_CLOCK)
                times[thread] = ran, waited_ns(f"self/task/{thread}")
    return times


@functools.cache
def _fault_us() -> float:
    def touch_fresh_pages() -> int:
        start = time.perf_counter_ns()
        with mmap.mmap(-1, _PAGES_TO_PRICE * mmap.PAGESIZE, mmap.MAP_PRIVATE) as pages:
            pages[:: mmap.PAGESIZE] = bytes(_PAGES_TO_PRICE)
        return time.perf_counter_ns() - start

    return min(touch_fresh_pages() for _ in range(5)) / _PAGES_TO_PRICE / 1000
