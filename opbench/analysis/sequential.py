"""The gate's stopping rule: which cases to measure next, when to stop, and each verdict.

A pass measures some cases in three fresh pairs of processes. The first pass screens every case,
and later ones confirm. The rule is told what each pass found and cost, so it needs no clock and
no process: the gate, the tests and the replays all run this one object.
"""

import math
import statistics
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ..report.comparison import Remark, Verdict, remark
from .intervals import Interval, verdict_of
from .paired import ONE_SIDED_TAIL, Estimate, ProcessPair, Spreads, estimates, usual_spreads

PAIRS_PER_PASS = 3
CONFIRMING_PASSES = 12
LEAST_BUDGET = 75.0
_PASSES_BEFORE_GIVING_UP = 3
EFFORT_FOR_RARE_CALLS = 3  # A case that hints at rare slow calls is sampled this much longer.
# This is the chance that unchanged code fails the gate, over all shards, cases and passes.
FALSE_ALARM_RATE = 2e-4
# A gate that has failed cannot fail again, so naming its other slow cases may take this chance.
_MISNAMING_RATE = 0.02
_CLEAR_TAIL = 0.005  # A case that is beyond the threshold but for this chance is far beyond it.

# Means are noisier, so they hold a case up only while this much beyond the threshold is possible.
_MEAN_MARGIN = 0.05
# An estimate this far beyond the threshold is pursued even if the gate has failed already.
_LARGE_EXCESS = 0.15
# After all its passes, an unchanged case stays a suspect with this chance at most.
_LINGERING_TAIL = 5e-5
_CASES_AT_THAT_TAIL = 50  # A larger suite shares out the chance that this many would have.

Key = TypeVar("Key", bound=Hashable)


class Evidence(NamedTuple):
    verdict: Verdict
    remarks: list[Remark]
    interval: Interval
    before_us: float
    pairs: int
    is_probably_slower: bool = False  # It is undecided, and the gate must not pass.


@dataclass
class _Standing:
    threshold: float
    pairs: list[ProcessPair] = field(default_factory=list)
    seconds: float = 0  # Its last pass spent this long on it.
    verdict: Verdict = "inconclusive"
    is_by_mean: bool = False
    estimate: Estimate = field(default=Estimate(0, 0, 1))
    harmless: float = 0  # Up to this log ratio, it cannot fail the gate.

    @property
    def confirming_passes(self) -> int:
        return len(self.pairs) // PAIRS_PER_PASS - 1

    @property
    def allowed(self) -> float:
        return math.log1p(self.threshold + (_MEAN_MARGIN if self.is_by_mean else 0))

    @property
    def excess(self) -> float:
        """How far the estimate lies beyond what would fail the gate. Above 0, it is a suspect."""
        return self.estimate.value - self.allowed

    @property
    def hints_at_rare_calls(self) -> bool:
        """A screening may hold so few rare calls that only one of its pairs shows them."""
        gaps = [pair.mean - pair.typical for pair in self.pairs]
        if not self.confirming_passes and max(gaps) > math.log1p(self.threshold + _MEAN_MARGIN):
            return True
        mean = statistics.fmean(pair.mean for pair in self.pairs)
        return mean > math.log1p(self.threshold) and statistics.fmean(gaps) > _MEAN_MARGIN / 2


class StoppingRule(Generic[Key]):
    """`budget` is the seconds for confirming. Without one, suspects are measured to the end."""

    def __init__(self, budget: float | None = None, shards: int = 1) -> None:
        self._given_budget, self._shards = budget, shards
        self._cases: dict[Key, _Standing] = {}
        self._in_this_pass: list[_Standing] = []
        self._usual: Spreads | None = None
        self._screened = 0
        self._seconds: list[float] = []  # Each pass took this long.
        self._starting_seconds = 0.0
        self.is_out_of_time = False

    @property
    def budget(self) -> float:
        if self._given_budget is not None:
            return self._given_budget
        return max(LEAST_BUDGET, 2 * self._seconds[0])

    def record(
        self, key: Key, threshold: float, pairs: Sequence[ProcessPair], seconds: float
    ) -> None:
        """Takes in what the current pass measured of one case."""
        case = self._cases.setdefault(key, _Standing(threshold))
        case.pairs += pairs
        case.seconds = seconds
        self._in_this_pass.append(case)

    def excuse(self, key: Key, ratio: float) -> None:
        """Says that the case cannot fail the gate unless it is slower by more than this ratio."""
        if key in self._cases:
            self._cases[key].harmless = math.log(ratio)

    def drop(self, key: Key) -> None:
        """Forgets a case that can no longer be timed."""
        self._cases.pop(key, None)

    def end_pass(self, seconds: float) -> None:
        measured, self._in_this_pass = self._in_this_pass, []
        self._seconds.append(seconds)
        self._starting_seconds = max(seconds - sum(case.seconds for case in measured), 0)
        if self._usual is None:
            self._usual = usual_spreads(case.pairs for case in measured)
            self._screened = len(measured)
        for case in measured:
            self._judge(case, self._usual, FALSE_ALARM_RATE)
        if self._has_failed:
            for case in measured:
                self._judge(case, self._usual, _MISNAMING_RATE)

    def next_pass(self) -> list[Key]:
        """The cases to measure again, in their first order. It is empty when the gate is over."""
        waiting = {key: case for key, case in self._cases.items() if self._may_go_on(case)}
        if len(self._seconds) == 1:  # A case is never left with its screening alone.
            return list(waiting)
        has_failed = self._has_failed
        left = self.budget - sum(self._seconds[1:]) - self._starting_seconds
        chosen = set()
        # The likeliest to fail the gate get the time first.
        for key, case in sorted(
            waiting.items(), key=lambda it: -it[1].excess / it[1].estimate.error
        ):
            is_owed = case.excess > (_LARGE_EXCESS if has_failed else 0)
            if case.seconds <= left or (is_owed and self._given_budget is None):
                chosen.add(key)
                left -= case.seconds
        self.is_out_of_time = len(chosen) < len(waiting)
        return [key for key in waiting if key in chosen]

    def looks_slower(self, key: Key) -> bool:
        return self._cases[key].excess > 0

    def looks_far_slower(self, key: Key) -> bool:
        """So far that its next pass need not be a long one."""
        case = self._cases[key]
        return not case.is_by_mean and case.estimate.least(_CLEAR_TAIL) > case.allowed

    def hints_at_rare_calls(self, key: Key) -> bool:
        return self._cases[key].hints_at_rare_calls

    def evidence(self, key: Key) -> Evidence | None:
        if (case := self._cases.get(key)) is None:
            return None
        interval = case.estimate.interval()
        is_probably_slower = case.verdict == "inconclusive" and _is_probably_slower(
            case, self._suite
        )
        if case.verdict == "inconclusive":
            kind = "probably_slower" if is_probably_slower else "too_noisy"
            remarks = [remark(kind, threshold=case.threshold)]
        elif case.verdict == "same":
            remarks = [remark("same", threshold=case.threshold)]
        else:
            remarks = [verdict_of(interval, case.threshold)[1]]
        times = (
            pair.base_mean_us if case.is_by_mean else pair.base_median_us for pair in case.pairs
        )
        if case.is_by_mean:
            typical = math.exp(statistics.median(pair.typical for pair in case.pairs))
            remarks = [remark("by_mean"), *remarks, remark("typical", ratio=typical)]
        remarks.append(remark("pairs", count=len(case.pairs)))
        before_us = statistics.median(times)
        return Evidence(
            case.verdict, remarks, interval, before_us, len(case.pairs), is_probably_slower
        )

    @property
    def _suite(self) -> int:
        return self._screened * self._shards

    @property
    def _has_failed(self) -> bool:
        slower = (case for case in self._cases.values() if case.verdict == "slower")
        return any(case.estimate.value > case.harmless for case in slower)

    def _may_go_on(self, case: _Standing) -> bool:
        if case.verdict != "inconclusive":
            return False
        if case.harmless and case.estimate.most() <= case.harmless:
            return not case.confirming_passes
        if self._given_budget is None and self._is_hopeless(case):
            return False
        is_paid_for = self._given_budget is not None and case.excess > 0
        return is_paid_for or case.confirming_passes < CONFIRMING_PASSES

    def _is_hopeless(self, case: _Standing) -> bool:
        """All the passes would hardly clear it, and could not convict it of the most it may be."""
        if case.confirming_passes < _PASSES_BEFORE_GIVING_UP or case.excess > 0:
            return False
        pairs = PAIRS_PER_PASS * (CONFIRMING_PASSES + 1)
        error = case.estimate.error * math.sqrt(len(case.pairs) / pairs)
        at_last = Estimate(case.estimate.most(), error, pairs)
        is_convicted = at_last.least(false_alarm_tail(self._suite, CONFIRMING_PASSES)) > 0
        return error > case.allowed / 2 and not is_convicted

    def _judge(self, case: _Standing, usual: Spreads, rate: float) -> None:
        typical, mean = estimates(case.pairs, usual)
        limit = math.log1p(case.threshold)
        mean_limit = math.log1p(case.threshold + _MEAN_MARGIN)
        suite = self._suite
        is_held = not case.confirming_passes and case.hints_at_rare_calls

        def is_slower(estimate: Estimate) -> bool:
            """Chance must be ruled out against unchanged code, and the threshold only exceeded."""
            if not case.confirming_passes or estimate.least() <= limit:
                return False
            return estimate.least(false_alarm_tail(suite, case.confirming_passes, rate)) > 0

        if is_slower(typical) or is_slower(mean):
            case.verdict, case.is_by_mean = "slower", not is_slower(typical)
        elif typical.most() < limit and mean.most() < mean_limit and not is_held:
            is_faster = typical.most() < -limit and typical.most(ONE_SIDED_TAIL / suite) < 0
            case.verdict, case.is_by_mean = "faster" if is_faster else "same", False
        else:
            is_only_suspect = typical.value <= limit and mean.value > mean_limit
            case.is_by_mean = typical.most() < limit or is_only_suspect
        case.estimate = mean if case.is_by_mean else typical


def false_alarm_tail(cases: int, confirming_pass: int, rate: float = FALSE_ALARM_RATE) -> float:
    """The share of one statistic of one case in one pass. Over all passes, the shares sum to 1."""
    return rate / (2 * cases * confirming_pass * (confirming_pass + 1))


def _is_probably_slower(case: _Standing, suite: int) -> bool:
    """A very noisy case often ends a little over the threshold by chance, and that is no alarm."""
    if case.confirming_passes < CONFIRMING_PASSES or case.excess > _LARGE_EXCESS:
        return case.excess > 0
    tail = _LINGERING_TAIL * min(1, _CASES_AT_THAT_TAIL / suite)
    return case.excess > 0 and case.estimate.least(tail) > 0
