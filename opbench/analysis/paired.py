"""Live sides, compared pair by pair. The pair of processes is the statistical unit.

Each pair gives two log ratios. The typical one is the mean of the middle half of the ratios of
samples taken back to back, which ignores bursts of noise. It also ignores a rare slow call, so the
second is the ratio of the means over all calls.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..report.comparison import Verdict
from .intervals import Interval, around, verdict_of

PAIRS_PER_LOOK = 3
LOOKS = 12
FALSE_ALARM_RATE = 0.05  # per look at the suite, if all were slower by exactly their threshold
FIRST_LOOK_SHARE = 0.05  # three pairs say little about their own spread
CLEARING_TAIL = 0.05

# Means are noisier, so they hold up a pass only while this much beyond the threshold is possible.
MEAN_MARGIN = 0.05
_TRIMMED_SHARE = 0.125  # now and then a process is much slower for its whole life
_LEAST_SPREAD = 0.003  # three pairs may agree by luck


class Samples(Protocol):
    us: list[float]
    every_call_us: list[float]


class ProcessPair(NamedTuple):
    typical: float
    mean: float
    base_median_us: float
    base_mean_us: float


class Evidence(NamedTuple):
    verdict: Verdict
    reason: str
    interval: Interval
    before_us: float


def typical_log_ratio(base_us: Sequence[float], head_us: Sequence[float]) -> float:
    ordered = sorted(map(_log_ratio, base_us, head_us))
    return statistics.fmean(ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4])


def summarize_pair(base: Samples, head: Samples) -> ProcessPair:
    typical = typical_log_ratio(base.us, head.us)
    means = [statistics.fmean(side.every_call_us) for side in (base, head)]
    return ProcessPair(typical, _log_ratio(*means), statistics.median(base.us), means[0])


def tail_across_suite(cases: int, shards: int = 1) -> float:
    """Bonferroni's share for one of the two statistics of one doubtful case of one shard."""
    return FALSE_ALARM_RATE / (2 * max(cases, 1) * shards)


def hints_at_rare_calls(pairs: Sequence[ProcessPair], threshold: float) -> bool:
    mean = statistics.fmean(pair.mean for pair in pairs)
    typical = statistics.fmean(pair.typical for pair in pairs)
    return mean > math.log1p(threshold) and mean - typical > MEAN_MARGIN / 2


def weigh_in_stages(pairs: Sequence[ProcessPair], threshold: float, low_tail: float) -> Evidence:
    """The screening pairs made a case a suspect, so they may help clear it but never convict it."""
    overall, confirming = weigh(pairs, threshold, low_tail), pairs[PAIRS_PER_LOOK:]
    if overall.verdict == "same" or not confirming:
        return overall
    share = FIRST_LOOK_SHARE if len(confirming) <= PAIRS_PER_LOOK else 1
    return weigh(confirming, threshold, low_tail * share)


def weigh(pairs: Sequence[ProcessPair], threshold: float, low_tail: float) -> Evidence:
    typical_ratios, mean_ratios, medians, means = zip(*pairs, strict=True)
    typical = _interval(typical_ratios, low_tail, _TRIMMED_SHARE)
    mean = _interval(mean_ratios, low_tail, 0)  # its outliers are what it is there to see
    verdict, reason = verdict_of(typical, threshold)
    is_mean_slower = verdict != "slower" and mean.low > 1 + threshold
    is_mean_unclear = verdict in ("same", "faster") and mean.high >= 1 + threshold + MEAN_MARGIN
    if is_mean_slower or is_mean_unclear:
        verdict, reason = verdict_of(mean, threshold)
        reason = f"in the mean over all calls, {reason}; the typical call is at {typical.ratio:.3f}"
        return Evidence(verdict, reason, mean, statistics.median(means))
    return Evidence(verdict, reason, typical, statistics.median(medians))


def _log_ratio(before_us: float, after_us: float) -> float:
    nanosecond = 1e-3  # a call may be too short for the clock to see
    return math.log(max(after_us, nanosecond) / max(before_us, nanosecond))


def _interval(log_ratios: Sequence[float], low_tail: float, trimmed: float) -> Interval:
    """Tukey and McLaughlin's interval for a trimmed mean."""
    ordered, count = sorted(log_ratios), len(log_ratios)
    cut = int(trimmed * count)
    kept = ordered[cut : count - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    spread = max(statistics.stdev(winsorized), _LEAST_SPREAD)
    error = spread * math.sqrt((count - 1) / (len(kept) * (len(kept) - 1)))
    return around(statistics.fmean(kept), error, len(kept) - 1, (low_tail, CLEARING_TAIL))
