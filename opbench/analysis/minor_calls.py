"""Which slowdowns of recorded calls are too small a part of their model to fail a gate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..report.comparison import Row, remark
from ..report.model import Result
from ..report.recorded import is_call

HARMLESS_SHARE = 0.01  # A call may add this much of the model's time.

Limits = Mapping[tuple[Any, ...], float]


def harmless_ratios(before: Sequence[Result], covered: float = 1) -> Limits:
    """By identity, the ratio at which each call would add that share to its model.

    Where the model's time is not known, the calls' sum stands for the `covered` share of it.
    """
    timed = [result for result in before if result.status == "ok" and result.median_us]
    totals = {it.identity: (it.count or 0) * (it.median_us or 0) for it in timed if is_call(it)}
    sums, wholes = defaultdict[Any, float](float), defaultdict[Any, list[float]](list)
    for result in timed:
        sums[result.threads] += totals.get(result.identity, 0)
        if result.is_whole_model:
            wholes[result.threads].append(result.median_us or 0)

    def model_us(call: Result) -> float:
        return call.model_us or min(wholes[call.threads], default=sums[call.threads] / covered)

    return {
        call.identity: 1 + HARMLESS_SHARE * model_us(call) / total
        for call in timed
        if (total := totals.get(call.identity))
    }


def mark_minor(rows: Sequence[Row], limits: Limits, threshold: float) -> None:
    """Slower calls that together add more than the threshold to the model are not excused."""
    minor = [row for row in rows if _is_within(row, limits.get(row.identity, 0))]
    slower = [row for row in minor if row.verdict == "slower"]
    added = sum(((row.ratio or 1) - 1) / (limits[row.identity] - 1) for row in slower)
    for row in minor:
        if row.verdict == "slower" and added * HARMLESS_SHARE > threshold:
            row.remarks.append(remark("small_calls", share=added * HARMLESS_SHARE))
        else:
            row.is_minor, row.doubt = True, None


def _is_within(row: Row, limit: float) -> bool:
    if row.doubt == "skipped":
        return limit >= 2  # All of the call's time is then under the share.
    if row.doubt == "side_effects":
        return False
    ratio = {"slower": row.ratio, "inconclusive": row.high}.get(row.verdict)
    return ratio is not None and ratio <= limit and not row.regressions
