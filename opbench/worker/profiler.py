"""Torch's operators in a call, with their self time, and what they allocate."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .protocol import OperatorTime


@contextmanager
def profiling(threads: list[Any], with_memory: bool = False) -> Iterator[None]:
    """Adds each thread's events to the list, if torch is in use.

    Unlike the newer profiler, this one starts in microseconds, and leaves the heap alone.
    """
    if (torch := sys.modules.get("torch")) is None:
        yield
        return
    legacy = importlib.import_module("torch.autograd.profiler_legacy")
    torch.autograd._enable_profiler_legacy(legacy.profile(profile_memory=with_memory).config())
    try:
        yield
    finally:
        threads += torch.autograd._disable_profiler_legacy()


def allocations_in(threads: list[Any]) -> list[int]:
    """The size of each block in the order of time, negative where it was freed."""
    events = [event for thread in threads for event in thread if event.kind() == "memory_alloc"]
    if len(threads) > 1:
        events.sort(key=threads[0][0].cpu_elapsed_us)
    return [event.cpu_memory_usage() for event in events]


@dataclass
class _Open:
    start: Any
    name: str
    inner_us: float = 0


def self_times(threads: list[Any]) -> dict[str, OperatorTime]:
    times: dict[str, OperatorTime] = {}
    longest: dict[str, float] = {}
    for events in threads:
        stack: list[_Open] = []
        for event in events:
            if event.kind() == "push":
                stack.append(_Open(event, event.name()))
            elif event.kind() == "pop" and stack and stack[-1].start.handle() == event.handle():
                ended = stack.pop()
                us = ended.start.cpu_elapsed_us(event)
                own = times.setdefault(
                    ended.name, {"calls": 0, "self_us": 0, "total_us": 0, "callers": []}
                )
                own["self_us"] += us - ended.inner_us
                # An operator that only calls another form of itself counts once.
                if not stack or stack[-1].name != ended.name:
                    own["calls"], own["total_us"] = own["calls"] + 1, own["total_us"] + us
                if us > longest.get(ended.name, -1):
                    longest[ended.name], own["callers"] = us, [each.name for each in stack]
                if stack:
                    stack[-1].inner_us += us
    return times
