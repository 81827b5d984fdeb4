"""pytest-benchmark's JSON. Its times are seconds for one call, all from one process."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from ...report.environment import Environment
from ...report.model import ProcessSamples
from .imported import Entry, Found, microseconds
from .json_text import validated
from .op_bench_json import Name, Part

SOURCE = "pytest-benchmark JSON"

_NO_COMMIT = ("unversioned", "unknown", "")


class _Stats(Part):
    min: float
    median: float
    mean: float | None = None
    rounds: int | None = None
    iterations: Annotated[int, Field(ge=1)] = 1
    data: list[Any] | None = None


class _Test(Part):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name
    fullname: Name | None = None
    group: str | None = None
    extra_info: dict[str, Any] | None = None
    stats: _Stats


def recognizes(data: Any) -> bool:
    tests = data.get("benchmarks") if isinstance(data, dict) else None
    return isinstance(tests, list) and (
        "machine_info" in data or any(isinstance(it, dict) and "stats" in it for it in tests)
    )


def read(data: dict[str, Any]) -> Found:
    entries = [
        _entry_of(validated(_Test, test, f"entry {index}"), f"entry {index}")
        for index, test in enumerate(data["benchmarks"], 1)
    ]
    return Found(SOURCE, entries, tag="all", environment=_environment_of(data))


def _entry_of(test: _Test, where: str) -> Entry:
    whole = test.fullname or test.name
    # A path may hold brackets too, so the id is looked for after it.
    _, bracket, rest = whole.split("::", 1)[-1].partition("[")
    node = whole.removesuffix(bracket + rest)
    # Before version 4, pytest put "()" between a class and its method.
    operator = node.replace("::()::", "::")
    median_us = microseconds(test.stats.median, "s", where)
    return Entry(
        where,
        operator + bracket + rest,
        [median_us],
        operator,
        params={"id": rest.removesuffix("]")} if bracket else {},
        variant="benchmark",
        tag=test.group,
        result_fields={
            "best_us": microseconds(test.stats.min, "s", where),
            "median_us": median_us,
            "samples": _samples_of(test.stats, where),
            "group": test.group,
            "extra_info": test.extra_info or {},
        },
    )


def _samples_of(stats: _Stats, where: str) -> list[ProcessSamples]:
    """Saved runs usually lack the rounds, and people shorten them. Only a whole list is kept."""
    rounds = stats.data or []
    if len(rounds) != stats.rounds or not all(type(it) in (int, float) for it in rounds):
        return []
    us = [microseconds(seconds, "s", where) for seconds in rounds]
    mean_us = None if stats.mean is None else microseconds(stats.mean, "s", where)
    return [ProcessSamples(calls=stats.iterations, us=us, mean_us=mean_us)]


def _environment_of(data: dict[str, Any]) -> Environment:
    """A conftest may rewrite these facts freely, so one that is unusable counts as unknown."""
    machine, checkout = _mapping(data, "machine_info"), _mapping(data, "commit_info")
    commit = _text(checkout, "id") or ""
    versions = {
        "python": _text(machine, "python_version"),
        "pytest-benchmark": _text(data, "version"),
    }
    system = filter(None, (_text(machine, "system"), _text(machine, "release")))
    return {
        "time": _time_of(_text(data, "datetime") or ""),
        "cpu": _cpu_of(machine),
        "architecture": _text(machine, "machine"),
        "os": " ".join(system) or None,
        "host": _text(machine, "node"),
        "git": None
        if commit in _NO_COMMIT
        else {"commit": commit, "dirty": checkout.get("dirty") is True},
        "versions": {name: version for name, version in versions.items() if version},
    }


def _time_of(text: str) -> str | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    # Older versions wrote UTC without saying so.
    return time.replace(tzinfo=time.tzinfo or UTC).isoformat(timespec="seconds")


def _cpu_of(machine: dict[str, Any]) -> str | None:
    """It is worded as opbench words its own, so that one machine has one name in both."""
    cpu = _mapping(machine, "cpu")
    name = _text(cpu, "brand_raw") or _text(cpu, "brand")
    if name and machine.get("system") == "Linux" and "family" in cpu and "model" in cpu:
        return f"{name} (family {cpu['family']}, model {cpu['model']})"
    return name


def _mapping(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := parent.get(key), dict) else {}


def _text(parent: dict[str, Any], key: str) -> str | None:
    return found.strip() or None if isinstance(found := parent.get(key), str) else None
