"""Keeps track of which machine measured what, once results of several share a file."""

from collections.abc import Iterable
from typing import Any

from .model import Report, Result

_OF_A_RESULT = ("host", "cpu")


def with_machines(report: Report) -> list[Result]:
    machine = {name: report.environment.get(name) for name in _OF_A_RESULT}
    return [each.model_copy(update={"machine": each.machine or machine}) for each in report.results]


def combined(environments: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """What they agree on, the earliest time, and each of them whole under `machines`."""
    parts = [part for each in environments for part in _parts_of(each)]
    common = {
        name: value
        for name, value in parts[0].items()
        if all(part.get(name) == value for part in parts)
    }
    times = [part["time"] for part in parts if isinstance(part.get("time"), str)]
    return common | ({"time": min(times)} if times else {}) | {"machines": parts}


def commit_in(environment: dict[str, Any]) -> str | None:
    """A merged file's parts may differ in whether they were dirty, but not in their commit."""
    match _parts_of(environment)[0]:
        case {"git": {"commit": str(commit)}}:
            return commit
    return None


def is_dirty(environment: dict[str, Any]) -> bool:
    states = (part.get("git") for part in _parts_of(environment))
    return any(isinstance(state, dict) and state.get("dirty") for state in states)


def _parts_of(environment: dict[str, Any]) -> list[dict[str, Any]]:
    match environment.get("machines"):
        case [*parts] if parts and all(isinstance(part, dict) for part in parts):
            return parts
    return [environment]
