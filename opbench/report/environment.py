"""Where and with what a report was measured."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from ..git import GitState

# These differ in every pair of runs, or say where files were and not what they held.
_INCIDENTAL = ("time", "load", "imported_from", "side", "machines")
# Older reports lack these, and a fact that was not recorded has not changed.
_NOT_ALWAYS_RECORDED = ("cpu_capability", "variables")
_NOTABLE_LOAD = 1.0


@with_config(ConfigDict(extra="allow"))
class Machine(TypedDict, total=False):
    host: str | None
    cpu: str | None


class Environment(TypedDict, total=False):
    """Any field may be absent: a merged file has only those that its parts agree on."""

    time: str | None
    cpu: str | None
    architecture: str | None
    cpus: int | None
    caches: dict[str, int]
    memory_bytes: int | None
    governor: str | None
    load: list[float] | None
    os: str | None
    host: str | None
    threads: int | None
    thread_counts: list[int]  # It stands in for `threads` in a run that has several.
    cold_cache: bool | None
    git: GitState | None
    versions: dict[str, Any]
    imported_from: dict[str, str]
    cpu_capability: str | None
    variables: dict[str, str]
    side: str | None
    machines: list["Environment"]
    source: str | None  # It names the other tool that a report was imported from.
    context: Any  # Google Benchmark keeps its own environment here.


# A stored file opens whatever its environment holds, so the functions below look before they trust.
if TYPE_CHECKING:
    StoredEnvironment = Environment
else:
    StoredEnvironment = dict[str, Any]


def machine_in(environment: Environment) -> Machine:
    return {"host": environment.get("host"), "cpu": environment.get("cpu")}


def parts_of(environment: Environment) -> list[Environment]:
    match environment.get("machines"):
        case [_, *_] as parts if all(isinstance(part, dict) for part in parts):
            return parts
    return [environment]


def time_in(environment: Environment) -> str | None:
    time = environment.get("time")
    return time if isinstance(time, str) else None


def versions_in(environment: Environment) -> dict[str, Any]:
    versions = environment.get("versions")
    return versions if isinstance(versions, dict) else {}


def combined(environments: Iterable[Environment]) -> Environment:
    """What they agree on, the earliest time, and each of them whole under `machines`."""
    parts = [part for each in environments for part in parts_of(each)]
    agreed = (fact for fact in parts[0].items() if all(fact in part.items() for part in parts))
    common = cast(Environment, dict(agreed))
    if times := [time for part in parts if (time := time_in(part))]:
        common["time"] = min(times)
    common["machines"] = parts
    return common


def commit_in(environment: Environment) -> str | None:
    """A merged file's parts may differ in whether they were dirty, but not in their commit."""
    return (
        commit
        if isinstance(commit := _git_in(parts_of(environment)[0]).get("commit"), str)
        else None
    )


def is_dirty(environment: Environment) -> bool:
    return any(_git_in(part).get("dirty") for part in parts_of(environment))


def _git_in(environment: Environment) -> GitState:
    state = environment.get("git")
    return state if isinstance(state, dict) else {}


def differences(before: Environment, after: Environment) -> dict[str, tuple[Any, Any]]:
    unrecorded = [name for name in _NOT_ALWAYS_RECORDED if name not in before or name not in after]
    old, new = dict(flat(before)), dict(flat(after))
    found = {
        name: (old.get(name), new.get(name))
        for name in old | new
        if old.get(name) != new.get(name)
        and name.partition(".")[0] not in (*_INCIDENTAL, *unrecorded)
    }
    match before.get("load"), after.get("load"):
        case [float(was), *_], [float(now), *_] if abs(was - now) >= _NOTABLE_LOAD:
            found["load"] = (was, now)
    return found


def flat(facts: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
