"""Torch's operators in a call, with their self time, and what they allocate."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..clues import Allocations, Operators, OperatorTime
from ..peak import peak_bytes
from .subject import Subject


@dataclass
class _Open:
    start: Any
    name: str
    inner_us: float = 0


def operators(subject: Subject) -> Operators | None:
    """The fastest call is the one that the profiler and the machine disturbed least."""
    if "torch" not in sys.modules:
        return None
    fastest: tuple[float, list[Any]] = (float("inf"), [])
    for _ in subject.turns():
        threads: list[Any] = []
        if (us := subject.call(partial(_recording, threads))) < fastest[0]:
            fastest = us, threads
    return {"us": fastest[0], "by_name": _self_times(fastest[1])}


def allocations(subject: Subject) -> Allocations:
    threads: list[Any] = []
    if "torch" in sys.modules:
        subject.call(partial(_recording, threads, with_memory=True))
    events = (event for thread in threads for event in thread if event.kind() == "memory_alloc")
    sizes = [size for event in events if (size := event.cpu_memory_usage()) > 0]
    peak = peak_bytes(subject.timed, subject.made.devices)
    return {"peak_bytes": peak, "count": len(sizes), "total_bytes": sum(sizes)}


@contextmanager
def _recording(threads: list[Any], with_memory: bool = False) -> Iterator[None]:
    """Unlike the newer profiler, this one starts in microseconds and leaves the heap alone."""
    autograd = sys.modules["torch"].autograd
    legacy = importlib.import_module("torch.autograd.profiler_legacy")
    autograd._enable_profiler_legacy(legacy.profile(profile_memory=with_memory).config())
    try:
        yield
    finally:
        threads += autograd._disable_profiler_legacy()


def _self_times(threads: list[Any]) -> dict[str, OperatorTime]:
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
                own = times.setdefault(ended.name, {"calls": 0, "self_us": 0, "callers": []})
                own["self_us"] += us - ended.inner_us
                # An operator that only calls another form of itself counts once.
                own["calls"] += not stack or stack[-1].name != ended.name
                if us > longest.get(ended.name, -1):
                    longest[ended.name], own["callers"] = us, [each.name for each in stack]
                if stack:
                    stack[-1].inner_us += us
    return times
