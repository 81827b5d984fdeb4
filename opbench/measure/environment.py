"""Gathers the `environment` of a report."""

from datetime import UTC, datetime
from pathlib import Path

from .. import __version__
from ..git import git_state
from ..report.environment import Environment
from ..suite.case import Case
from ..worker.protocol import DescribeImports
from .machine import machine_facts
from .process import Failure, Worker
from .settings import Settings


def describe_environment(cases: list[Case], settings: Settings) -> Environment:
    """Everything that is known before measuring."""
    home = Path(cases[0].operator.file).parent if cases else Path.cwd()
    return {
        **describe_machine(settings),
        "git": git_state(home) or git_state(Path.cwd()),
        "imported_from": {case.operator.name: case.operator.file for case in cases},
    }


def describe_machine(settings: Settings) -> Environment:
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        **machine_facts(),
        "threads": settings.threads,
        "cold_cache": settings.cold_cache,
        "versions": {"opbench": __version__},
        "imported_from": {},
    }


def add_provenance(environment: Environment, worker: Worker) -> str | None:
    """Adds what the worker has imported so far. Returns what leaked in from another side."""
    try:
        found = worker.ask(DescribeImports())
    except Failure:
        return None
    environment["versions"] |= found["versions"]
    environment["imported_from"] |= found["imported_from"]
    environment["variables"] = found["variables"]
    if found["cpu_capability"]:
        environment["cpu_capability"] = found["cpu_capability"]
    return found["leak"]
