"""How each variant of a run stands against its case's baseline."""

from collections.abc import Iterator
from typing import NamedTuple

from ..report.comparison import Verdict
from ..report.model import Report, Result
from ..report.rows import by_case
from ..report.speedups import baselines_in
from ..suite.benchmark import REFERENCE
from ..thresholds import COMPARE_THRESHOLD, parse_threshold
from .best_samples import estimate
from .intervals import verdict_of
from .stability import instability

_THRESHOLD = parse_threshold(COMPARE_THRESHOLD)


class Standing(NamedTuple):
    result: Result
    baseline: Result
    ratio: float  # It is the best time over the baseline's, as in the table.
    low: float | None
    high: float | None
    verdict: Verdict


def standings(report: Report) -> list[Standing]:
    """The slowest come first. The reference is left out, since it is not meant to be fast."""
    found = (it for case in by_case(report.results) for it in _of_case(case, report.baseline))
    return sorted(found, key=lambda each: -each.ratio)


def _of_case(case: list[Result], chosen: str | None) -> Iterator[Standing]:
    baselines = baselines_in(case, chosen)
    for result in case if baselines else []:
        is_judged = chosen or result.variant != REFERENCE
        is_baseline = any(result is each for each in baselines)
        if result.status == "ok" and result.best_us and is_judged and not is_baseline:
            yield _standing(result, baselines[0])


def _standing(result: Result, baseline: Result) -> Standing:
    """The estimate cuts both sides to the same number of samples, so its ratio is another one.

    It gives the verdict, and the ratio that is shown stays that of the times that are shown.
    """
    ratio = (result.best_us or 1) / (baseline.best_us or 1)
    if not (found := estimate(baseline.samples, result.samples)):
        return Standing(result, baseline, ratio, None, None, "inconclusive")
    interval = found[2]
    is_sound = not (instability(baseline) or instability(result) or result.may_be_wrong)
    verdict = verdict_of(interval, _THRESHOLD)[0] if is_sound else "inconclusive"
    low, high = min(interval.low, ratio), max(interval.high, ratio)
    return Standing(result, baseline, ratio, low, high, verdict)
