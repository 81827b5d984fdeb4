"""Measures identical code against itself."""

import math
import statistics
from pathlib import Path
from typing import NamedTuple

from ..analysis import paired
from ..analysis.best_samples import estimate
from ..analysis.intervals import around
from ..measure.listener import Listener
from ..measure.measurement import start_measurement
from ..measure.settings import Settings
from ..report.model import Result
from ..suite.selection import Selection

_PAIRS = 6
_DOUBTFUL_CASES = 10
_CONFIRMING_PAIRS = 24


class Noise(NamedTuple):
    probe: str
    median_over_best: float
    between_pairs: float  # the standard deviation of the gate's ratio
    gate_detects: float  # the slowdown beyond the threshold that is caught about 19 times in 20
    compare_detects: float


def measure_noise(listener: Listener) -> list[Noise]:
    """Two runs, some seconds apart. Within one, neighbouring processes stand for a gate's sides."""
    selection = Selection(paths=(Path(__file__).with_name("probes.py"),))
    runs = []
    for _ in range(2):
        with start_measurement(selection, Settings(processes=_PAIRS), listener) as run:
            runs.append([result for group in run.groups() for result in group])
    return [noise_of(*results) for results in zip(*runs, strict=True)]


def noise_of(first: Result, second: Result) -> Noise:
    processes = [each.us for each in first.samples + second.samples]
    ratios = list(map(paired.typical_log_ratio, processes[::2], processes[1::2]))
    spread = math.sqrt(statistics.fmean(ratio * ratio for ratio in ratios))
    tails = (paired.tail_across_suite(_DOUBTFUL_CASES), 0.05)
    gate = around(0, spread / math.sqrt(_CONFIRMING_PAIRS), _CONFIRMING_PAIRS - 1, tails)

    usual = Settings().processes
    stored = estimate(first.samples[:usual], second.samples[:usual])
    assert stored and first.median_us and first.best_us
    drift, low, high = stored[2]
    return Noise(
        first.name,
        first.median_us / first.best_us - 1,
        spread,
        gate.high / gate.low - 1,
        high / low * max(drift, 1 / drift) - 1,
    )
