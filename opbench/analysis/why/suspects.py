"""Differences whose cost was not measured. They may be the cause, or may only coincide."""

from collections.abc import Iterator
from typing import NamedTuple

from .findings import MIB, added_lines, calls_of, counted, in_mib, listed
from .sides import Sides


class Suspect(NamedTuple):
    kind: str
    clause: str


def suspects_for(sides: Sides, operator: str | None) -> Iterator[Suspect]:
    """What could make the same code slower, the likeliest first."""
    if operator:
        yield from _in_operands(sides, operator)
    old, new = (side.usage["threads"] for side in sides.both)
    if old != new:
        yield Suspect("threads", f"head uses {counted(new, 'thread')} and base {old}")
    yield from _in_values(sides)
    yield from _in_onednn(sides)
    yield from _in_facts(sides)


def other_differences(sides: Sides) -> Iterator[Suspect]:
    """These are worth a mention only where the added time could not be placed in an operator."""
    for change in sides.all_changes[:1]:
        if change.after["calls"] > change.before["calls"]:
            yield Suspect("operators", f"head makes {calls_of(change)}")
    yield from suspects_for(sides, None)
    yield from _in_allocations(sides)
    if (added := added_lines(sides, least=0)) and added.is_new:
        yield Suspect("python", f"only head calls {added.function}{added.origin}")


def _in_allocations(sides: Sides) -> Iterator[Suspect]:
    found = [each for side in sides.both for each in side.clues.get("allocations", [])]
    if len(found) < 2:
        return
    old, new = found
    if new["peak_bytes"] > 1.5 * old["peak_bytes"] + MIB:
        peaks = f"{in_mib(new['peak_bytes'])} and base's {in_mib(old['peak_bytes'])}"
        yield Suspect("memory", f"head's peak memory is {peaks}")
    elif new["total_bytes"] > 1.5 * old["total_bytes"] + MIB:
        made = f"{in_mib(new['total_bytes'])} in {counted(new['count'], 'block')}"
        yield Suspect("memory", f"head allocates {made} and base {in_mib(old['total_bytes'])}")


def _in_operands(sides: Sides, operator: str) -> Iterator[Suspect]:
    old, new = (side.operands_of(operator) for side in sides.both)
    if not (old and new):
        return
    if new["elements"] > 1.2 * old["elements"]:
        sizes = f"{new['elements']:,} elements and base {old['elements']:,}"
        yield Suspect("operators", f"head gives it {sizes}")
    if new["scattered"] > old["scattered"]:
        yield Suspect("memory", "head gives it inputs that are not contiguous")


def _in_values(sides: Sides) -> Iterator[Suspect]:
    old, new = sides.base.operands, sides.head.operands
    if not (old and new):
        return
    # Flushing reaches only the calling thread. There, it has already shown what denormals cost.
    is_tested = sides.head.clues.get("flushing") and sides.head.usage["threads"] == 1
    if new["denormal"] > 2 * old["denormal"] and not is_tested:
        yield Suspect("values", "head's data has more denormal values")
    if new["non_finite"] > 2 * old["non_finite"]:
        yield Suspect("values", "head's data has more values that are infinite or NaN")


def _in_onednn(sides: Sides) -> Iterator[Suspect]:
    old, new = sides.base.onednn, sides.head.onednn
    if old is None or new is None:
        return
    for name, side, own, other in (("base", sides.base, old, new), ("head", sides.head, new, old)):
        for kind, primitive in own.items():
            if kind not in other and primitive["us"] > side.us / 4:
                used = f"{kind} ({listed(primitive['implementations'][:2])})"
                yield Suspect("implementation", f"only {name} uses oneDNN's {used}")


def _in_facts(sides: Sides) -> Iterator[Suspect]:
    old, new = sides.base.facts, sides.head.facts
    is_torch_unused = sides.head.clues.get("operators") and not sides.all_changes
    for name in new | old:
        if old.get(name) != new.get(name) and not (is_torch_unused and name.startswith("torch")):
            values = f"{new.get(name, 'not set')} in head and {old.get(name, 'not set')} in base"
            yield Suspect("implementation", f"{name} is {values}")
