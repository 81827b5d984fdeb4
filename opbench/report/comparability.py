"""The one table of what must be equal before times are set against each other, or joined."""

from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from .environment import Environment, commit_in, parts_of, versions_in
from .model import Report, Result

# `history` starts a new trend wherever `compare` would refuse. Reports that were not cut from one
# suite may be merged although they were sampled differently, which is why shards need more.
Purpose = Literal["compare", "merge", "merge shards", "resume"]

_MEASURING_FLAGS = (
    *("threads", "processes", "rounds", "use_jit", "use_compile", "iterations"),
    *("warmup_iterations", "num_runs", "min_time_per_test"),
)


class Conditions(NamedTuple):
    """How a report, one result of it or one side of a gate was measured."""

    environment: Environment
    method: int | None = None
    flags: Mapping[str, object] | None = None
    threshold: float | None = None
    gpu: str | None = None


class Fact(NamedTuple):
    name: str
    needed_for: tuple[Purpose, ...]
    value_in: Callable[[Conditions], object]  # None is unknown, and differs from nothing.


class Mismatch(NamedTuple):
    fact: Fact
    old: object
    new: object


def _flags(conditions: Conditions) -> object:
    if conditions.flags is None:
        return None
    given = {name: conditions.flags[name] for name in _MEASURING_FLAGS if name in conditions.flags}
    return given or "the defaults"


def _variables(conditions: Conditions) -> object:
    variables = parts_of(conditions.environment)[0].get("variables")
    return None if variables is None else variables or "none"


def _version_of(name: str) -> Fact:
    return Fact(f"version of {name}", ("resume",), lambda it: versions_in(it.environment).get(name))


_JOINING: tuple[Purpose, ...] = ("merge", "merge shards", "resume")

# A joined file records each result's machine, so only a comparison needs that to be the same.
# Commits, versions and variables are what people compare, so only joining needs those.
FACTS = (
    CPU := Fact("CPU", ("compare",), lambda it: it.environment.get("cpu")),
    GPU := Fact("GPU", ("compare",), lambda it: it.gpu),
    METHOD := Fact("timing method", ("compare", *_JOINING), lambda it: it.method),
    COLD_CACHE := Fact(
        "--cold-cache setting", ("compare", *_JOINING), lambda it: it.environment.get("cold_cache")
    ),
    Fact("commit", _JOINING, lambda it: commit_in(it.environment) or "none"),
    Fact("environment variables", _JOINING, _variables),
    Fact("--threshold", _JOINING, lambda it: it.threshold),
    Fact("flags for measuring", ("merge shards", "resume"), _flags),
    Fact("threads", ("merge shards",), lambda it: it.environment.get("threads")),
    *map(_version_of, ("opbench", "python", "torch", "numpy", "onnxruntime", "torchao")),
)


def conditions_of(report: Report, result: Result | None = None) -> Conditions:
    is_recorded = report.request or report.shards
    flags = (report.request or {}).get("options", {}) if is_recorded else None
    if result is None:
        return Conditions(report.environment, report.method, flags)
    environment = report.environment
    if result.machine:
        environment = {**environment, "cpu": result.machine.get("cpu")}
    method = result.method or report.method
    return Conditions(environment, method, flags, gpu=result.ran.get("gpu"))


def mismatches(old: Conditions, new: Conditions, purpose: Purpose) -> Iterator[Mismatch]:
    for fact in FACTS:
        if purpose in fact.needed_for:
            values = fact.value_in(old), fact.value_in(new)
            if None not in values and values[0] != values[1]:
                yield Mismatch(fact, *values)


def comparable_group(conditions: Conditions) -> str:
    """A label that results share only if their times can be compared."""
    words: dict[Fact, Callable[[object], object]] = {
        CPU: lambda cpu: cpu or "an unknown machine",
        METHOD: lambda number: "another tool's method" if number is None else f"method {number}",
        COLD_CACHE: lambda is_cold: is_cold and "cold caches",
    }
    needed = (fact for fact in FACTS if "compare" in fact.needed_for)
    parts = (words.get(fact, lambda value: value)(fact.value_in(conditions)) for fact in needed)
    return ", ".join(str(part) for part in parts if part)
