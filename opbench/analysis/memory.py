"""Whether head needs more memory than base, and which of the user's lines allocated it."""

import statistics
from collections.abc import Iterator, Sequence

from ..report.comparison import Cause, Judgement, Verdict
from ..worker.protocol import MemoryLines
from .why.places import most_added, only_in_head, shown

# Python's own small objects move a peak, or what is held, by a few KiB.
LEAST_CHANGE = {"peak_memory": 64 * 1024, "held_memory": 64 * 1024, "memory_growth": 2 * 1024}

_WHAT = {
    "memory_growth": "The memory that each call keeps",
    "held_memory": "The added memory that is held",
    "peak_memory": "The added memory at the peak",
}
_MOST_NEW_LINES = 3


def judge_memory(
    metric: str, before: Sequence[int], after: Sequence[int], threshold: float
) -> Judgement:
    """All of one side's figures must be beyond all of the other's, so noise fails no gate."""

    def exceeds(more: Sequence[int], less: Sequence[int]) -> bool:
        least, most = min(more), max(less)
        return least > most * (1 + threshold) and least - most >= LEAST_CHANGE[metric]

    verdict: Verdict = "same"
    if exceeds(after, before) or exceeds(before, after):
        verdict = "slower" if min(after) > min(before) else "faster"
    old, new = map(statistics.median_low, (before, after))
    return Judgement(
        metric=metric, unit="bytes", before=old, after=new, verdict=verdict, threshold=threshold
    )


def memory_causes(grown: list[str], base: MemoryLines, head: MemoryLines) -> Iterator[Cause]:
    """A leak also raises what is held, so each line is named once, for the worst of them."""
    named = []
    for metric in (each for each in _WHAT if each in grown):
        place = most_added(base["bytes"][metric], head["bytes"][metric])
        if place and shown(place) not in named:
            named.append(shown(place))
            yield Cause(kind="memory", text=f"{_WHAT[metric]} is allocated at {named[-1]}.")
    new = [shown(it) for it in only_in_head(base["ran"], head["ran"]) if shown(it) not in named]
    if 0 < len(new) <= _MOST_NEW_LINES:
        yield Cause(kind="memory", text=f"Only head runs {', '.join(new)}.")
