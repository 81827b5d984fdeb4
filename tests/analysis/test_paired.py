"""The gate's statistics on seeded synthetic samples, with noise like a shared machine's."""

from types import SimpleNamespace

import numpy as np
import pytest

from opbench.analysis import paired
from opbench.analysis.intervals import Interval, verdict_of


def process_pair(rng, slowdown=1.0, rare=0.0, spread=0.015):
    bursts = np.where(rng.random(16) < 0.4, 1.5, 1)  # felt by both sides alike

    def side(factor, rare):
        lifelong = rng.lognormal(0, spread) * (1.3 if rng.random() < 0.02 else 1)
        calls = bursts * factor * lifelong * rng.lognormal(0, 0.03, (2, 16))
        calls *= np.where(rng.random((2, 16)) < rare, 5, 1)
        return SimpleNamespace(us=list(calls[1]), every_call_us=list(calls.mean(0)))

    return paired.summarize_pair(side(1, 0), side(slowdown, rare))


def gate(rng, cases):
    """The verdicts for a suite, each case given as options for `process_pair`."""
    pairs, verdicts = [[] for _ in cases], ["inconclusive"] * len(cases)
    doubtful, tail = range(len(cases)), paired.CLEARING_TAIL
    for look in range(1 + paired.LOOKS):
        for index in doubtful:
            pairs[index] += [
                process_pair(rng, **cases[index]) for _ in range(paired.PAIRS_PER_LOOK)
            ]
            verdicts[index] = paired.weigh_in_stages(pairs[index], 0.05, tail).verdict
        settled = ("same",) if look == 0 else ("same", "slower", "faster")
        doubtful = [index for index in doubtful if verdicts[index] not in settled]
        tail = paired.tail_across_suite(len(doubtful)) if look == 0 else tail
    return verdicts


def test_identical_suites_never_fail():
    rng = np.random.default_rng(0)
    verdicts = [v for _ in range(60) for v in gate(rng, [{}] * 46 + [{"spread": 0.06}] * 4)]
    assert verdicts.count("slower") == 0
    assert verdicts.count("inconclusive") <= 0.02 * len(verdicts)


@pytest.mark.parametrize("plant", [{"slowdown": 1.1}, {"rare": 0.05}])
def test_planted_slowdowns_are_caught(plant):
    rng = np.random.default_rng(1)
    runs = [gate(rng, [plant] * 5 + [{}] * 45) for _ in range(20)]
    assert sum(run[:5].count("slower") for run in runs) >= 95
    assert not any("slower" in run[5:] for run in runs)


def test_false_alarms_do_not_grow_with_the_suite():
    """Every case is exactly at its threshold, where an uncorrected test would always fail."""
    rng = np.random.default_rng(2)
    assert sum("slower" in gate(rng, [{"slowdown": 1.05}] * 25) for _ in range(20)) <= 5


def test_screening_samples_cannot_convict():
    rng = np.random.default_rng(3)
    pairs = [process_pair(rng, slowdown) for slowdown in [3] * 3 + [1] * 6]
    assert paired.weigh_in_stages(pairs, 0.05, 0.05).verdict == "same"


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (1.11, 1.3, "slower"),
        (1.1, 1.3, "inconclusive"),
        (0.5, 1.1, "inconclusive"),
        (1.05, 1.09, "same"),
        (0.5, 0.91, "same"),
        (0.5, 0.909, "faster"),
    ],
)
def test_verdict_rules(low, high, verdict):
    assert verdict_of(Interval((low + high) / 2, low, high), 0.1)[0] == verdict
