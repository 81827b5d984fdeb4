"""The figures of a result beside its times. Every format prints them from this one list."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # A Report imports this module to make its data frame.
    from .model import Result

Unit = Literal["us", "seconds", "bytes", "rate", "share", "factor", "count"]


class Metric(NamedTuple):
    name: str  # It is the column's name in CSV and in data frames.
    heading: str | None  # Without one, it is left out of the tables for people.
    unit: Unit
    value_of: Callable[[Result], float | None]


def over_best_time(result: Result, amount: float | None) -> float | None:
    if result.status != "ok" or not (amount and result.best_us):
        return None
    return amount / result.best_us


def _per_sample(name: str, heading: str | None, unit: Unit) -> Metric:
    """Makes a metric of a counter that a worker reads around each sample."""

    def value_of(result: Result) -> float | None:
        values = [process.metrics[name] for process in result.samples if name in process.metrics]
        return statistics.median(values) if values else None

    return Metric(name, heading, unit, value_of)


def _of_compilation(name: str) -> Metric:
    def value_of(result: Result) -> int | None:
        return result.compilation.count_of(name) if result.compilation else None

    return Metric(name, name, "count", value_of)


COMPILE_COUNTS = ("graphs", "breaks", "recompiles")
METRICS = (
    Metric("gb_per_s", "GB/s", "rate", lambda it: over_best_time(it, (it.bytes_moved or 0) / 1000)),
    Metric("share_of_limit", "% of limit", "share", lambda it: over_best_time(it, it.limit_us)),
    Metric("peak_bytes", "peak memory", "bytes", lambda it: it.peak_bytes),
    Metric("compile_seconds", "compiling", "seconds", lambda it: it.compile_seconds),
    Metric("gflop_per_s", "GFLOP/s", "rate", lambda it: over_best_time(it, (it.flops or 0) / 1000)),
    _per_sample("waiting_us", None, "us"),
    *map(_of_compilation, COMPILE_COUNTS),
)
