"""Results from other tools, which keep no samples: median against median."""

import math
import statistics

from ..report.comparison import Verdict
from ..report.model import Result
from .best_samples import NOMINAL_TAILS
from .intervals import Interval, around, verdict_of

_LEAST_ERROR = 0.01  # runs in one process agree better than separate runs would


def judge_medians(
    before: Result, after: Result, threshold: float
) -> tuple[Verdict, str, float | None, Interval | None]:
    """The verdict, its reason, the ratio, and an interval if both sides have several runs."""
    if not (before.median_us and after.median_us):
        return "inconclusive", "a time of zero has no ratio", None, None
    ratio = min(after.median_us / before.median_us, 1e300) or 1e-300
    change = f"{_factor(1 / ratio)} faster" if ratio < 1 else f"{_factor(ratio)} slower"
    runs = [_log_medians(before), _log_medians(after)]
    if min(map(len, runs)) < 2:
        verdict, _ = verdict_of(Interval(ratio, ratio, ratio), threshold)
        verdict = "same" if verdict == "inconclusive" else verdict  # exactly on the threshold
        basis = (
            f"one number a case, so the verdict rests on the {threshold * 100:g}% threshold alone"
        )
        return verdict, f"{change} by the median; {basis}", ratio, None
    error = math.sqrt(sum(statistics.variance(side) / len(side) for side in runs))
    freedom = sum(map(len, runs)) - 2
    interval = around(math.log(ratio), max(error, _LEAST_ERROR), freedom, NOMINAL_TAILS)
    verdict, reason = verdict_of(interval, threshold)
    return verdict, f"{change} by the median; {reason}", ratio, interval


def _log_medians(result: Result) -> list[float]:
    medians = (statistics.median(process.us) for process in result.samples if process.us)
    return [math.log(us) for us in medians if us > 0]


def _factor(factor: float) -> str:
    return f"{factor:,.{2 if factor < 10 else 1}f}x"
