"""Measures identical code against itself."""

import math
import statistics
from pathlib import Path
from typing import NamedTuple

from ..analysis import paired
from ..analysis.best_samples import estimate
from ..analysis.sequential import PAIRS_PER_PASS, false_alarm_tail
from ..measure.listener import Listener
from ..measure.measurement import start_measurement
from ..measure.settings import Settings
from ..report.model import Result
from ..suite.selection import Selection
from ..thresholds import GATE_THRESHOLD, parse_threshold

_PAIRS = 6
_USUAL_SUITE = 50
_PAIRS_IN_A_GATE = 24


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
    # A slowdown must both differ from none and exceed the threshold, in 19 gates of 20.
    gate = paired.Estimate(0, spread / math.sqrt(_PAIRS_IN_A_GATE), _PAIRS_IN_A_GATE - 1)
    tail = false_alarm_tail(_USUAL_SUITE, _PAIRS_IN_A_GATE // PAIRS_PER_PASS - 1)
    threshold = math.log1p(parse_threshold(GATE_THRESHOLD))
    beyond = max(gate.most(tail) - threshold, gate.most()) + gate.most()

    usual = Settings().processes
    stored = estimate(first.samples[:usual], second.samples[:usual])
    assert stored and first.median_us and first.best_us
    drift, low, high = stored[2]
    return Noise(
        first.name,
        first.median_us / first.best_us - 1,
        spread,
        math.expm1(beyond),
        high / low * max(drift, 1 / drift) - 1,
    )
