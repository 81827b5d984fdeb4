"""The gate's stopping rule, on seeded samples with noise like a shared machine's."""

from types import SimpleNamespace

import numpy as np
import pytest

from opbench.analysis import paired
from opbench.analysis.intervals import Interval, verdict_of
from opbench.analysis.paired import ProcessPair
from opbench.analysis.sequential import (
    EFFORT_FOR_RARE_CALLS,
    FALSE_ALARM_RATE,
    StoppingRule,
    false_alarm_tail,
)


def process_pair(rng, effort, slowdown=1.0, rare=0.0, spread=0.015):
    bursts = np.where(rng.random(16) < 0.4, 1.5, 1)  # felt by both sides alike

    def side(factor, rare):
        lifelong = rng.lognormal(0, spread) * (1.3 if rng.random() < 0.02 else 1)
        calls = bursts * factor * lifelong * rng.lognormal(0, 0.03, (2 * effort, 16))
        calls *= np.where(rng.random(calls.shape) < rare, 5, 1)
        return SimpleNamespace(us=list(calls[1]), every_call_us=list(calls.mean(0)))

    return paired.summarize_pair(side(1, 0), side(slowdown, rare))


def gate(cases, budget=None, shards=1, harmless=None):
    """Each case is a function that makes a pair. A pass costs 5 s, and 0.5 s a case."""
    rule, wanted, passes = StoppingRule(budget, shards), range(len(cases)), []
    while wanted:
        seconds = 5
        for index in wanted:
            effort = EFFORT_FOR_RARE_CALLS if passes and rule.hints_at_rare_calls(index) else 1
            rule.record(index, 0.05, [cases[index](effort) for _ in range(3)], 0.5 * effort)
            seconds += 0.5 * effort
        rule.end_pass(seconds)
        for index, ratio in (harmless or {}).items():
            rule.excuse(index, ratio)
        passes.append(list(wanted))
        wanted = rule.next_pass()
    evidence = list(map(rule.evidence, range(len(cases))))
    return SimpleNamespace(
        evidence=evidence, verdicts=[it.verdict for it in evidence], passes=passes, rule=rule
    )


def sampled(rng, **options):
    return lambda effort: process_pair(rng, effort, **options)


def normal(rng, ratio=1.0, spread=0.04):
    return lambda _: ProcessPair(*[rng.normal(np.log(ratio), spread)] * 2)


def cycling(*ratios):
    turns = iter(np.log(ratios * 1000))
    return lambda _: ProcessPair(*[next(turns)] * 2)


def test_identical_suites_never_fail():
    rng = np.random.default_rng(0)
    runs = [gate([sampled(rng)] * 46 + [sampled(rng, spread=0.06)] * 4) for _ in range(60)]
    verdicts = [verdict for run in runs for verdict in run.verdicts]
    assert verdicts.count("slower") == 0
    assert verdicts.count("inconclusive") <= 0.02 * len(verdicts)
    assert not any(each.is_probably_slower for run in runs for each in run.evidence)


@pytest.mark.parametrize("plant", [{"slowdown": 1.1}, {"rare": 0.05}])
def test_planted_slowdowns_are_caught(plant):
    rng = np.random.default_rng(1)
    runs = [gate([sampled(rng, **plant)] * 5 + [sampled(rng)] * 45).verdicts for _ in range(60)]
    assert sum(run[:5].count("slower") for run in runs) >= 0.95 * 300
    assert not any("slower" in run[5:] for run in runs)


@pytest.mark.parametrize("size", [50, 200, 500])
@pytest.mark.parametrize("rest", [1, 0.7])
def test_one_slowdown_is_found_in_a_suite_of_any_size(size, rest):
    rng = np.random.default_rng(size)
    for _ in range(5):
        run = gate([normal(rng, 1.25)] + [normal(rng, rest)] * (size - 1))
        assert (run.verdicts[0], run.verdicts.count("slower")) == ("slower", 1)
        assert rest == 1 or run.passes[1] == [0]


def test_a_whole_suite_that_is_slower_is_called_slower():
    rng = np.random.default_rng(2)
    run = gate([normal(rng, 1.25)] * 220 + [normal(rng, 1.25, 0.11)] * 20)
    assert run.verdicts.count("slower") >= 0.95 * 240
    assert all(0.9 < it.interval.low < it.interval.high < 1.7 for it in run.evidence)


def test_a_slowdown_under_the_threshold_is_seldom_called_slower():
    rng = np.random.default_rng(2)
    assert (
        sum("slower" in gate([sampled(rng, slowdown=1.03)] * 25).verdicts for _ in range(20)) <= 1
    )


def test_screening_alone_convicts_nothing():
    assert gate([cycling(3, 3, 3, *[1] * 99)]).verdicts != ["slower"]
    assert gate([cycling(3)], budget=0).passes == [[0], [0]]


def test_the_budget_goes_to_the_cases_that_could_fail():
    run = gate([cycling(0.7, 1, 1.4)] * 40 + [cycling(0.9, 1.3, 1.9)], budget=31)
    assert run.passes[2:] == [[40]] and run.rule.is_out_of_time
    assert [each.is_probably_slower for each in run.evidence] == [False] * 40 + [True]


def test_a_suspect_outlasts_the_default_budget_and_a_longer_one_settles_it():
    borderline = (0.9, 1.1, 1.35)
    assert len(gate([cycling(*borderline)] * 40).passes) == 13
    assert gate([cycling(*borderline)], budget=600).verdicts == ["slower"]


def test_all_shards_cases_and_passes_share_one_allowance_of_false_alarms():
    spent = sum(2 * 50 * false_alarm_tail(50, number) for number in range(1, 10_000))
    assert 0.99 * FALSE_ALARM_RATE < spent <= FALSE_ALARM_RATE
    alone, sharded = (gate([cycling(1.1, 1.15, 1.2)], shards=count) for count in (1, 1000))
    assert len(alone.passes) < len(sharded.passes)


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


def test_a_case_that_cannot_fail_the_gate_gets_one_confirming_pass():
    borderline = (1.0, 1.1, 1.05)
    assert len(gate([cycling(*borderline)]).passes) > 2
    assert len(gate([cycling(*borderline)], harmless={0: 2}).passes) == 2


def test_a_case_too_noisy_for_any_verdict_is_given_up():
    found = gate([cycling(0.75, 1.0, 1.3)])
    assert (found.verdicts, len(found.passes)) == (["inconclusive"], 4)
    assert not found.evidence[0].is_probably_slower
    assert len(gate([cycling(0.75, 1.0, 1.3)], budget=600).passes) == 13
