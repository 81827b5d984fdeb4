"""Results from other tools, which keep no samples: median against median."""

import math
import statistics

from ..report.comparison import Remark, Verdict, remark
from ..report.model import Result
from .best_samples import NOMINAL_TAILS
from .intervals import Interval, around, verdict_of

_LEAST_ERROR = 0.01  # runs in one process agree better than separate runs would


def judge_medians(
    before: Result, after: Result, threshold: float
) -> tuple[Verdict, list[Remark], float | None, Interval | None]:
    """The verdict, its grounds, the ratio, and an interval if both sides have several runs."""
    if not (before.median_us and after.median_us):
        return "inconclusive", [remark("zero")], None, None
    ratio = min(after.median_us / before.median_us, 1e300) or 1e-300
    by_median = remark("by_median", ratio=ratio)
    runs = [_log_medians(before), _log_medians(after)]
    if min(map(len, runs)) < 2:
        verdict, _ = verdict_of(Interval(ratio, ratio, ratio), threshold)
        verdict = "same" if verdict == "inconclusive" else verdict  # exactly on the threshold
        return verdict, [by_median, remark("one_number", threshold=threshold)], ratio, None
    error = math.sqrt(sum(statistics.variance(side) / len(side) for side in runs))
    freedom = sum(map(len, runs)) - 2
    interval = around(math.log(ratio), max(error, _LEAST_ERROR), freedom, NOMINAL_TAILS)
    verdict, bound = verdict_of(interval, threshold)
    return verdict, [by_median, bound], ratio, interval


def _log_medians(result: Result) -> list[float]:
    medians = (statistics.median(process.us) for process in result.samples if process.us)
    return [math.log(us) for us in medians if us > 0]
