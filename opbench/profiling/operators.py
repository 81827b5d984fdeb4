"""Each variant's operators, from many calls of the model under torch.profiler."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from ..report.model import ProcessSamples
from ..report.profile import OperatorTimes

Process = TypeVar("Process")
Call = dict[str, list[float]]  # Each operator has its calls, its self time and its total time.

_MOST_CALLS = 7
_SECONDS = 0.7  # Each variant has this long in each process.


def profiled_operators(
    processes: Sequence[Process], variants: list[str], profile_call: Callable[[Process, str], Call]
) -> dict[str, list[OperatorTimes]]:
    """The variants take turns, so that they meet the same noise."""
    found: dict[str, list[list[Call]]] = {variant: [] for variant in variants}
    for process in processes:
        for variant in variants:
            profile_call(process, variant)  # It warms the model and the profiler up.
            found[variant].append([])
        seconds_left = dict.fromkeys(variants, _SECONDS)
        for _ in range(_MOST_CALLS):
            for variant in (it for it in variants if seconds_left[it] > 0):
                began = time.monotonic()
                found[variant][-1].append(profile_call(process, variant))
                seconds_left[variant] -= time.monotonic() - began
    return {
        variant: sorted(_best_rows(own), key=lambda row: -row.self_us)
        for variant, own in found.items()
    }


def _best_rows(processes: list[list[Call]]) -> Iterator[OperatorTimes]:
    """Each operator's row comes from the call in which that operator was quickest.

    The profiler reads the wall clock, so a pause of the process counts towards whichever operator
    was running. On a busy machine nearly every call has a pause, but seldom in the same place.
    """
    calls = list(chain(*processes))
    for name, count in Counter(chain(*calls)).items():
        if 2 * count >= len(calls):  # Otherwise it is no part of a usual call.
            best = min((it[name] for it in calls if name in it), key=lambda row: row[2] / row[0])
            totals = [[round(it[name][2], 3) for it in own if name in it] for own in processes]
            yield OperatorTimes(
                name=name,
                calls=best[0],
                self_us=round(best[1], 3),
                total_us=round(best[2], 3),
                samples=[ProcessSamples(calls=1, us=us) for us in totals if us],
            )
