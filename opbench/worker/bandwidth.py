"""The bandwidth limit of a case, and cold caches."""

import importlib
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ..suite.benchmark import Benchmark, Skip, Timed
from .devices import cache_sweeper
from .facts import input_bytes

_LINE = 64
_LARGEST_STREAM = 2**31


def traffic_of(instance: Benchmark) -> tuple[int, int] | None:
    """Returns the bytes read and written. Of a plain total, the inputs count as read."""
    declared = instance.bytes_moved() if hasattr(instance, "bytes_moved") else None
    if declared is None:
        return None
    if isinstance(declared, tuple | list):
        read, written = map(int, declared)
    else:
        read = min(int(declared), input_bytes(instance) or int(declared) // 2)
        written = int(declared) - read
    if read < 0 or written < 0:
        raise ValueError(f"bytes_moved() must not be negative, not {declared}")
    return read, written


def streaming(instance: Benchmark) -> Timed:
    """Moves the same bytes as the benchmark, between buffers that exist already."""
    traffic = traffic_of(instance)
    if not traffic or not 0 < sum(traffic) <= _LARGEST_STREAM:
        raise Skip("no bytes to stream, or too many")
    from ..kernels._runtime import native

    return Timed(partial(native.stream, *map(_aligned_bytes, traffic)))


def with_cold_caches(timed: Timed, sweep_bytes: int, devices: list[str]) -> Timed:
    device_sweeps = list(map(cache_sweeper, devices))

    def reset() -> None:
        if timed.reset:
            timed.reset()
        _filler(sweep_bytes).find(0)  # reads all of it, and so displaces everything else
        for sweep in device_sweeps:
            sweep()

    return replace(timed, reset=reset)


@cache
def _filler(size: int) -> bytes:
    return b"\1" * size


def _aligned_bytes(count: int) -> Any:
    room = importlib.import_module("numpy").ones(count + _LINE, "uint8")
    return room[-room.ctypes.data % _LINE :][:count]
