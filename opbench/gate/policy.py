"""What a gate is asked to do, beyond choosing and measuring cases."""

import math
from dataclasses import dataclass

from ..errors import InputError
from ..thresholds import GATE_THRESHOLD, parse_threshold


@dataclass(frozen=True)
class Policy:
    threshold: float = parse_threshold(GATE_THRESHOLD)
    strict: bool = False
    budget: float | None = None  # It is the seconds for confirming.
    allow_skips: bool = False
    allow_different_output: bool = False
    no_build: bool = False
    memory_threshold: float | None = None
    compile_threshold: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 <= self.budget < math.inf:
            raise InputError(f"--budget must be a number of seconds, not {self.budget}")
