"""Chooses the one or two causes to state.

A cause is stated as fact only with its measured share of the added time. Where only the place of
that time is known, a difference that could explain it follows after "perhaps".
"""

import math
from collections.abc import Iterator
from itertools import islice

from ...report.comparison import Cause
from ...worker.protocol import INTERPRETER
from . import findings
from .findings import Finding, calls_of, listed
from .sides import Observed, Sides
from .suspects import Suspect, other_differences, suspects_for

_MOST = 0.5  # The causes must account for this share of the added time together,
_LEAST = 0.25  # and each for this share.
_LEAST_REPRODUCED = 0.5  # The extra calls must show this much of the gate's log ratio.


def unknown(reason: str) -> list[Cause]:
    return [Cause(kind="unknown", text=f"The cause is unknown: {reason}.")]


def causes_of(ratio: float, base: Observed, head: Observed) -> list[Cause]:
    """`ratio` is the slowdown that the gate measured. The likeliest cause comes first."""
    sides = Sides(base, head)
    if math.log(head.us / base.us) <= max(_LEAST_REPRODUCED * math.log(ratio), 0):
        return _counts(sides) + unknown("the slowdown did not show in the fastest extra calls")
    chosen = _measured(sides)
    if _accounted(chosen) < _MOST * sides.added_us:
        chosen = sorted([*chosen, *islice(_placed(sides), 1)], key=lambda it: -it.us)
    causes = [Cause(kind=each.kind, text=each.text) for each in chosen[:2]]
    if _accounted(chosen) >= _MOST * sides.added_us:
        return causes
    hints = [
        Cause(kind=kind, text=f"It may or may not matter that {clause}.")
        for kind, clause in islice(other_differences(sides), 1)
    ]
    rest = unknown("no difference accounts for most of the added time")
    return (counts := _counts(sides)) + rest + ([] if counts else [*causes, *hints][:1])


def _counts(sides: Sides) -> list[Cause]:
    """A change in the number of calls is a fact, whatever its cost, so it is said first."""
    changes = (it for at, it in enumerate(sides.all_changes) if not (at and it.after["callers"]))
    more = (it for it in changes if it.after["calls"] > it.before["calls"])
    return [Cause(kind="operators", text=f"Head makes {calls_of(it)}.") for it in islice(more, 1)]


def needs_more_calls(ratio: float, base: Observed, head: Observed) -> bool:
    """More calls may find the cause, or give a profile that other programs did not disturb."""
    sides = Sides(base, head)
    is_unknown = any(each.kind == "unknown" for each in causes_of(ratio, base, head))
    return is_unknown or bool(sides.all_changes and not sides.changes)


def _accounted(chosen: list[Finding]) -> float:
    return sum(each.us for each in chosen[:2])


def _measured(sides: Sides) -> list[Finding]:
    """Several may account for the same time. The one that brings the others about comes first."""

    def ranked(*found: Finding | None) -> list[Finding]:
        large = [each for each in found if each and each.us >= _LEAST * sides.added_us]
        return sorted(large, key=lambda it: (it.us < _MOST * sides.added_us) / it.us)

    work = ranked(
        findings.other_dtype(sides),
        findings.other_operators(sides),
        findings.other_primitives(sides),
    )[:1]
    faults = ranked(findings.page_faults(sides))
    return ranked(
        findings.waiting(sides),
        findings.denormals(sides),
        *(faults + work if findings.only_touches_new_memory(sides) else work + faults),
        findings.lost_threads(sides),
        findings.python_time(sides),
    )


def _placed(sides: Sides) -> Iterator[Finding]:
    """Where the time went, if both sides make the same calls there."""
    least = _LEAST * sides.added_us
    kept = [it for it in sides.changes if it.has_same_calls and it.added_us >= least / 2][:2]
    if (us := sides.added_by(kept)) >= least:
        names = listed(change.name for change in kept)
        place = f"Head makes as many calls of {names} as base, but they take {sides.share(us)}"
        yield _with_suspect("operators", place, us, suspects_for(sides, kept[0].name))
    added = sides.added_us_by_library
    library = max(added.keys() - {INTERPRETER}, key=added.__getitem__, default=None)
    if library and added[library] >= least:
        place = f"Head spends {sides.share(added[library])} in native code, in {library}"
        yield _with_suspect("implementation", place, added[library], other_differences(sides))


def _with_suspect(kind: str, place: str, us: float, suspects: Iterator[Suspect]) -> Finding:
    if suspect := next(suspects, None):
        return Finding(suspect.kind, f"{place}, perhaps because {suspect.clause}.", us)
    return Finding(kind, f"{place}.", us)
