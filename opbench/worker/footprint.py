"""The memory that a case uses: at the peak of a call, between calls, and from call to call."""

import ctypes
import gc
import itertools
import tracemalloc
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..suite.benchmark import Timed
from . import devices
from .calling import call_repeatedly, ready_to_call
from .clocks import time
from .profiler import allocations_in, profiling
from .protocol import Kept

FEW_CALLS = 3
_LEAST_GROWTH = 1024
# A case that keeps nothing is watched this long, since a leak may strike only now and then.
_LEAST_SECONDS, _ENOUGH_CALLS = 0.6, 512
_MOST_CALLS, _MOST_BYTES = 8192, 2**30
_mallinfo = getattr(ctypes.CDLL(None), "mallinfo2", None)

Call = Callable[[], object]


def peak_bytes(timed: Timed, on_devices: list[str]) -> int:
    with ready_to_call(timed):
        return _on_device(timed.call, on_devices[0]) if on_devices else _on_cpu(timed.call)


def _on_device(call: Call, device: str) -> int:
    """Raises where the backend keeps no peak, and the result then has none."""
    module, wait = devices.module_of(device), devices.waiting_clock([device])
    wait()
    module.reset_peak_memory_stats(device)
    before = module.memory_allocated(device)
    call()
    wait()
    return int(module.max_memory_allocated(device) - before)


def _on_cpu(call: Call) -> int:
    """Torch's allocator, plus Python's and NumPy's."""
    threads: list[Any] = []
    with profiling(threads, with_memory=True), ExitStack() as stack:
        if not tracemalloc.is_tracing():  # The caller of `timeit` may be tracing.
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        call()
        in_python = tracemalloc.get_traced_memory()[1] - before
    return in_python + max(itertools.accumulate(allocations_in(threads), initial=0))


class Ledger:
    """Counts what is allocated from now on, and not freed again."""

    def __init__(self) -> None:
        gc.collect()
        self._stack, self._threads = ExitStack(), list[Any]()
        self._in_torch = -devices.allocated_bytes()
        self._held: int | None = None
        self._rates: list[int] = []
        tracemalloc.start()
        self._stack.enter_context(profiling(self._threads, with_memory=True))

    def close(self) -> None:
        self._stack.close()
        tracemalloc.stop()

    def kept_by(self, timed: Timed, seconds: float) -> Kept:
        """Doubles the calls until they keep nothing more, as when a bounded cache is full.

        If the time runs out first, asking again goes on from there.
        """
        if self._held is None:
            self._call(timed, FEW_CALLS)
            self._held = self._read()[0]
        started, last = time.monotonic(), self._read()
        while not self._is_settled(time.monotonic() - started, seconds, last[0]):
            self._call(timed, calls := 2 << len(self._rates))
            now = self._read()
            self._rates.append(max(new - old for old, new in zip(last, now, strict=True)) // calls)
            last = now
        growth = min(self._rates[-2:])  # What happens only once falls in only one of them.
        return {"held": max(self._held, 0), "growth": growth if growth >= _LEAST_GROWTH else 0}

    def _is_settled(self, seconds: float, most_seconds: float, total: int) -> bool:
        calls = 2 << len(self._rates)  # About as many have been made as would come next.
        if len(self._rates) < 2:
            return False
        if (rate := max(self._rates[-2:])) < _LEAST_GROWTH:
            return seconds > _LEAST_SECONDS or calls >= _ENOUGH_CALLS
        is_too_much = total - (self._held or 0) + rate * calls > _MOST_BYTES
        return is_too_much or calls >= _MOST_CALLS or 2 * seconds > most_seconds

    def _call(self, timed: Timed, calls: int) -> None:
        """Torch has a table of the events that Python holds, so more at once read as a leak."""
        for _ in range(calls):
            call_repeatedly(timed, 1)
            self._count_events()

    def _read(self) -> tuple[int, int]:
        """The bytes of torch, NumPy and Python, and those of malloc, which has C++ objects too."""
        gc.collect()
        self._count_events()
        own = self._in_torch + devices.allocated_bytes() + tracemalloc.get_traced_memory()[0]
        return own, _malloc_bytes() - tracemalloc.get_tracemalloc_memory()

    def _count_events(self) -> None:
        self._stack.close()
        self._in_torch += sum(allocations_in(self._threads))
        self._threads.clear()
        self._stack.enter_context(profiling(self._threads, with_memory=True))


def _malloc_bytes() -> int:
    """Only glibc tells."""
    if _mallinfo is None:
        return 0
    _mallinfo.restype = _MallocInfo
    fields = _mallinfo().fields
    return int(fields[4] + fields[7])  # Mapped blocks, and the heap's that are in use.


class _MallocInfo(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_size_t * 10),)
