"""Whether a result's times can be taken at their word."""

import statistics

from ..report.model import Result

_MOST_MEDIAN_OVER_BEST = 2
_MOST_SHARE_WAITING = 0.25


def instability(result: Result) -> str | None:
    """What is wrong with its samples, and what to do about it."""
    if result.imported or not (result.best_us and result.median_us):
        return None
    remedy = remedy_for_noise(result)
    if (ratio := result.median_us / result.best_us) > _MOST_MEDIAN_OVER_BEST:
        return f"unstable: its median is {ratio:,.1f}x its best time; {remedy}"
    if (share := _share_waiting(result)) > _MOST_SHARE_WAITING:
        return f"unstable: it waited for a CPU {min(share, 1):.0%} of the time; {remedy}"
    return None


def remedy_for_noise(result: Result) -> str:
    """Other work is blamed only where the threads were seen to wait for a CPU."""
    more = ", or use fewer --threads" if (result.threads or 1) > 1 else " (see `opbench doctor`)"
    if _share_waiting(result) > _MOST_SHARE_WAITING:
        return f"stop other work on the machine{more}"
    return f"check that every call does the same work{more}"


def _share_waiting(result: Result) -> float:
    shares = [
        process.metrics.get("waiting_us", 0) / elapsed
        for process in result.samples
        if (elapsed := process.metrics.get("elapsed_us"))
    ]
    return statistics.median(shares or [0])
