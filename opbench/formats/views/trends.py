"""The sentences and the sparklines of a history."""

import math
import statistics

from ...report.history import NIGHTS_TO_JUDGE, Change, History, Night, Trend
from .grid import counted, show_bytes, show_change, show_factor, show_time, valued
from .groups import short_names

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 16
_LEAST_SPAN = 0.2  # or a flat series' noise would fill the bars' height


def headline(history: History) -> str:
    changes = [change for trend in history.trends for change in trend.changes]
    counts = {
        "failing case": sum(bool(trend.failure) for trend in history.trends),
        "slowdown": sum(change.ratio > 1 for change in changes),
        "speed-up": sum(change.ratio < 1 for change in changes),
        "memory change": sum(len(trend.memory_changes) for trend in history.trends),
    }
    tally = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    scope = f"{counted(len(history.trends), 'trend')} over {counted(len(history.nights), 'report')}"
    if (young := too_young(history)) == len(history.trends):
        parts = [tally, f"too few to judge, which takes {NIGHTS_TO_JUDGE}"]
    else:
        parts = [tally or "no change", f"{young:,} too short to judge" if young else ""]
    return f"{scope}: {'; '.join(filter(None, parts))}"


def too_young(history: History) -> int:
    return sum(len(trend.us) < NIGHTS_TO_JUDGE for trend in history.trends)


def findings(history: History) -> list[str]:
    """The failures, and then the changes. A name leaves out what its operator's cases share."""
    name_of = short_names(history.trends)
    changes = [
        f"{name_of(trend)} [{trend.variant}]: {sentence(history, trend, change)}"
        for trend, change in history.changes()
    ]
    return [*failures(history), *changes]


def failures(history: History) -> list[str]:
    name_of = short_names(history.trends)
    failing = (trend for trend in history.trends if trend.failure)
    return [f"{name_of(it)} [{it.variant}] is failing: {it.failure}" for it in failing]


def sentence(history: History, trend: Trend, change: Change) -> str:
    before, after = history.nights[change.last_before], history.nights[change.first_after]
    times = f"{show_time(change.before_us)} -> {show_time(change.after_us)}"
    if change.after_bytes is not None:
        times = f"{show_bytes(change.before_bytes or 0)} -> {show_bytes(change.after_bytes)}"
    commits = f"commits {change.commits}" if change.commits else "unknown commits"
    if change.commits and before.commit == after.commit:
        commits = f"both at commit {after.commit:.12}, so the environment changed"
    is_only_machine = history.trends[0].machine == history.trends[-1].machine == trend.machine
    machine = "" if is_only_machine else f", on {trend.machine}"
    dates = f"between {date(before)} and {date(after)}"
    return f"{amount(trend, change)} ({times}) {dates}, {commits}{machine}"


def amount(trend: Trend, change: Change) -> str:
    size = show_change(change.ratio)
    if change.after_bytes is not None:
        size = f"{show_factor(change.ratio)} the peak memory"
    # The history's other nights may be those of other machines.
    nights = sum(change.last_before < night <= change.first_after for night in trend.nights)
    if change.kind == "drift" and nights:
        size += f", {(change.ratio ** (1 / nights) - 1) * 100:+.2g}% a night"
    return valued(f"{change.kind}, {size}", change.ratio)


def date(night: Night) -> str:
    return night.time[:10] if night.time else night.file


def sparkline(us: list[float]) -> str:
    count = min(len(us), _WIDTH)
    shares = (
        us[index * len(us) // count : (index + 1) * len(us) // count] for index in range(count)
    )
    levels = [math.log(statistics.median(share)) for share in shares]
    low = min(levels, default=0)
    span = max(max(levels, default=0) - low, _LEAST_SPAN)
    return "".join(_BARS[round((level - low) / span * (len(_BARS) - 1))] for level in levels)
