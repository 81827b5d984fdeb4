"""The most memory that one call holds at once, beyond what was allocated before it."""

import importlib
import itertools
import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

from ..suite.benchmark import Timed
from . import devices
from .calling import ready_to_call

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
    torch: Any = sys.modules.get("torch")
    if torch is None:
        return _traced(call)
    # The older profiler starts no threads and takes microseconds, so later samples do not feel it.
    profiler = importlib.import_module("torch.autograd.profiler_legacy").profile(
        profile_memory=True
    )
    torch.autograd._enable_profiler_legacy(profiler.config())
    try:
        in_python = _traced(call)
    finally:
        threads = torch.autograd._disable_profiler_legacy()
    events = [event for thread in threads for event in thread if event.kind() == "memory_alloc"]
    events.sort(key=threads[0][0].cpu_elapsed_us)
    held = itertools.accumulate((event.cpu_memory_usage() for event in events), initial=0)
    return in_python + int(max(held))


def _traced(call: Call) -> int:
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
