"""How to measure."""

import math
from dataclasses import dataclass, fields

from ..errors import InputError


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    processes: int = 3
    rounds: int | None = None  # None: as the schedule sees fit
    timeout: float = 120.0  # seconds for one step, such as a set-up or a sample
    group_memory: float = 256.0  # MiB that a worker's resident cases may take together
    max_memory: float | None = None  # MiB at which a worker is stopped; None: most of what is free
    cold_cache: bool = False

    def __post_init__(self) -> None:
        most = {"threads": 1024, "processes": 100, "rounds": 100_000}
        for name, value in ((field.name, getattr(self, field.name)) for field in fields(self)):
            flag = "--" + name.replace("_", "-")
            if name == "cold_cache" or (value is None and name in ("rounds", "max_memory")):
                continue
            if name in most and not (isinstance(value, int) and 1 <= value <= most[name]):
                raise InputError(f"{flag} must be from 1 to {most[name]}, not {value!r}")
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise InputError(f"{flag} must be a positive number, not {value!r}")
