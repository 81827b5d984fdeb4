"""Whether head's peak memory has grown, from a few measurements of each side."""

from collections.abc import Sequence

from ..report.comparison import Cause, Row
from .why.findings import in_mib

LEAST_GROWTH = 64 * 1024  # Python's own small objects move a peak by a few KiB.
# Of two equal sides that are noisy, one is above the other this many times once in 184,756.
MEASUREMENTS = 10


def has_grown(before: Sequence[int], after: Sequence[int], threshold: float) -> bool:
    """Head's smallest peak must be beyond base's largest, so a noisy peak never fails a gate."""
    least, most = min(after), max(before)
    return least > most * (1 + threshold) and least - most >= LEAST_GROWTH


def fail_for_memory(row: Row, threshold: float) -> None:
    before, after = row.before_peak_bytes or 0, row.after_peak_bytes or 0
    growth = f"from {in_mib(before)} to {in_mib(after)}"
    allowed = f"--memory-threshold is {threshold * 100:g}%"
    row.reason = f"peak memory grew {growth}, and {allowed}; its time is {row.reason}"
    row.why = [*row.why[:1], Cause(kind="memory", text=f"A call's peak memory grew {growth}.")]
    row.verdict, row.doubt, row.is_memory_regression = "slower", None, True
