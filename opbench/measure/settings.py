"""How to measure."""

import math
from dataclasses import dataclass, fields, replace

from ..errors import InputError
from ..report.model import Mode
from .schedule import Schedule

_MOST = {
    "threads": 1024,
    "processes": 100,
    "rounds": 100_000,
    "iterations": 10**9,
    "warmup_iterations": 10**9,
    "num_runs": 1000,
}


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    processes: int = 3
    rounds: int | None = None  # None: as the schedule sees fit
    timeout: float = 120.0  # seconds for one step, such as a set-up or a sample
    group_memory: float = 256.0  # MiB that a worker's resident cases may take together
    max_memory: float | None = None  # MiB at which a worker is stopped; None: most of what is free
    cold_cache: bool = False
    use_jit: bool = False
    use_compile: bool = False
    iterations: int | None = None  # calls in a sample
    warmup_iterations: int | None = None
    num_runs: int = 1
    min_time_per_test: float | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            flag, value = "--" + field.name.replace("_", "-"), getattr(self, field.name)
            if field.type is bool or (value is None and field.default is None):
                continue
            most = _MOST.get(field.name)
            if most and not (isinstance(value, int) and 1 <= value <= most):
                raise InputError(f"{flag} must be from 1 to {most}, not {value!r}")
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise InputError(f"{flag} must be a positive number, not {value!r}")
        if self.use_jit and self.use_compile:
            raise InputError("give --use-jit or --use-compile, not both")

    @property
    def mode(self) -> Mode:
        return "jit" if self.use_jit else "compile" if self.use_compile else "eager"

    def schedule(self) -> Schedule:
        schedule = Schedule.of_exactly(self.rounds) if self.rounds else Schedule()
        if self.iterations and not self.rounds:  # one such sample may be long enough
            schedule = replace(schedule, fewest_samples=1)
        least_seconds = (self.min_time_per_test or 0) / self.processes
        return replace(
            schedule, calls=self.iterations, least_seconds=least_seconds, repeats=self.num_runs
        )
