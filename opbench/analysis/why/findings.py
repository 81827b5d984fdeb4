"""Differences whose cost was measured. Each says how much of the added time it accounts for."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from ...worker.protocol import INTERPRETER, Place, Tally
from .places import most_added, shown
from .profiles import Change
from .sides import Sides

MIB = 2**20

_MOST_US_FOR_A_FAULT = 300  # Clearing a huge page takes up to this long.
_LEAST_HUGE_BYTES = 2 * MIB
_NOTABLE_SHARE = 0.1  # An operator is named if it gained or lost this much of the added time.
_ONLY_TOUCH_MEMORY = ("aten::fill_", "aten::zero_")


class Finding(NamedTuple):
    kind: str
    text: str
    us: float


def waiting(sides: Sides) -> Finding | None:
    old, new = sides.base.usage, sides.head.usage
    asleep = new["asleep_us"] - old["asleep_us"]
    # A thread that waits for others to compute is not idle.
    idle = [max(1 - each["busy_cpus"], 0) * each["us"] for each in (old, new)]
    us = min(asleep, idle[1] - idle[0])
    text = f"Head waits without using a CPU, as on a lock, a sleep or I/O, for {sides.share(us)}."
    return Finding("threads", text, us)


def lost_threads(sides: Sides) -> Finding | None:
    old, new = sides.base.usage, sides.head.usage
    if new["threads"] >= old["threads"]:
        return None
    us = old["us"] * (old["busy_cpus"] / max(new["busy_cpus"], 1) - 1)
    used = f"Head uses {counted(new['threads'], 'thread')} where base uses {old['threads']}"
    return Finding("threads", f"{used}, which is enough to explain {sides.share(us)}.", us)


def denormals(sides: Sides) -> Finding | None:
    if not (rounds := sides.head.clues.get("flushing")):
        return None
    us = min(each["us"] for each in rounds) - min(each["flushed_us"] for each in rounds)
    if rounds := sides.base.clues.get("flushing"):
        us -= max(min(it["us"] for it in rounds) - min(it["flushed_us"] for it in rounds), 0)
    text = f"Head computes on denormal values: treating them as zero takes away {sides.share(us)}."
    return Finding("values", text, us)


def other_dtype(sides: Sides) -> Finding | None:
    """It counts the calls that both sides make, and the copies that convert for them."""
    dtypes = {
        change.name: [side.dtype_of(change.name) for side in sides.both]
        for change in sides.changes
        if change.has_same_calls
    }
    retyped = [
        change
        for change in sides.changes
        if all(pair := dtypes.get(change.name, [None])) and pair[0] != pair[1]
        if change.added_us >= _NOTABLE_SHARE * sides.added_us
    ]
    if not retyped:
        return None
    old, new = dtypes[retyped[0].name]
    copies = [it for it in sides.changes if it not in retyped and _is_conversion(it)]
    us = sides.added_by(retyped + copies)
    names = listed(change.name for change in retyped[:2])
    text = f"Head runs {names} in {new} where base uses {old}, which costs {sides.share(us)}."
    return Finding("operators", text, us)


def other_operators(sides: Sides) -> Finding | None:
    changed = [change for change in sides.changes if not change.has_same_calls]
    notable = _NOTABLE_SHARE * sides.added_us
    came = [it for it in changed if it.added_us >= notable and it.after["calls"]]
    went = [it for it in changed if it.added_us <= -notable]
    if not came:
        return None
    us, first = sides.added_by(changed), came[0]
    cost = f"which costs {sides.share(us)}."
    is_kept = any(it.name == first.outermost and it.has_same_calls for it in sides.changes)
    replaced = [it for it in changed if it.outermost == first.outermost and not it.after["calls"]]
    if is_kept and replaced and replaced[-1] in went and not first.before["calls"]:
        swap = f"runs {first.name} in place of {replaced[-1].name}"
        return Finding("implementation", f"In head, {first.outermost} {swap}, {cost}", us)
    instead = f", in place of {went[-1].name}" if went and not went[-1].after["calls"] else ""
    calls = listed(map(calls_of, came[:2]))
    return Finding("operators", f"Head makes {calls}{instead}, {cost}", us)


def only_touches_new_memory(sides: Sides) -> bool:
    return bool(sides.changes) and sides.changes[0].name in _ONLY_TOUCH_MEMORY


def other_primitives(sides: Sides) -> Finding | None:
    old, new = sides.base.onednn or {}, sides.head.onednn or {}
    added = {
        kind: new[kind]["us"] - old[kind]["us"]
        for kind in old.keys() & new.keys()
        if old[kind]["implementations"] != new[kind]["implementations"]
        and old[kind]["calls"] == new[kind]["calls"]
    }
    if not added or sum(each["us"] for each in new.values()) > 2 * sides.head.us:
        return None
    kind, us = max(added, key=added.__getitem__), sum(added.values())
    was, now = (set(side[kind]["implementations"]) for side in (old, new))
    was_text, now_text = (listed(sorted(a - b or a)[:2]) for a, b in ((was, now), (now, was)))
    choice = f"oneDNN runs head's {kind} with {now_text} and base's with {was_text}"
    return Finding("implementation", f"{choice}, which costs {sides.share(us)}.", us)


def page_faults(sides: Sides) -> Finding | None:
    old, new = sides.base.usage, sides.head.usage
    if (faults := new["page_faults"] - old["page_faults"]) < 1:
        return None
    us = faults * min(old["fault_us"], new["fault_us"]) / max(new["busy_cpus"], 1)
    peaks = [each["peak_bytes"] for it in sides.both for each in it.clues.get("allocations", [])]
    if len(peaks) == 2 and peaks[1] >= _LEAST_HUGE_BYTES:
        in_system = new["system_share"] * new["us"] - old["system_share"] * old["us"]
        us = max(us, min(in_system, faults * _MOST_US_FOR_A_FAULT))
    counts = (
        f"{new['page_faults']:,.0f} page faults a call where base has {old['page_faults']:,.0f}"
    )
    text = f"Head allocates fresh memory: it has {counts}, which cost {sides.share(us)}"
    if len(peaks) == 2 and peaks[1] - peaks[0] >= MIB:
        text += f"; its peak is {in_mib(peaks[1])}, and base's {in_mib(peaks[0])}"
    return Finding("memory", f"{text}.", us)


def python_time(sides: Sides) -> Finding | None:
    us = sides.added_us_by_library.get(INTERPRETER, 0)
    text = f"Head spends {sides.share(us)} in the Python interpreter"
    # A few more lines cannot be what takes the time: they only call something that does.
    if added := added_lines(sides, least=20):
        text += f"; it runs at least {added.lines:,} more lines in {added.function}{added.origin}"
    was, now = (side.facts.get("python") for side in sides.both)
    if was != now:
        text += f", perhaps because Python is {now} in head and {was} in base"
    return Finding("python", f"{text}.", us)


class AddedLines(NamedTuple):
    function: str
    lines: int
    is_new: bool
    origin: str  # It names the user's line that leads there, if that is known.


def added_lines(sides: Sides, least: int) -> AddedLines | None:
    """The function that gained most, if head runs over `least` more lines in all."""
    lines = [Counter(it) for side in sides.both for it in side.clues.get("lines", [])]
    if len(lines) != 2 or lines[1].total() <= lines[0].total() + least:
        return None
    ((function, count),) = (lines[1] - lines[0]).most_common(1)
    callers = [each for side in sides.both for each in side.clues.get("callers", [])]
    place = _line_for(function, *callers) if len(callers) == 2 else None
    origin = f", from {shown(place)}" if place else ""
    return AddedLines(function, count, function not in lines[0], origin)


def _line_for(function: str, base: Tally, head: Tally) -> Place | None:
    """If the function is the user's own, a line of another file may lie below it, not above."""
    own = [it for it in head if function.endswith(f"({PurePath(it[0]['file']).name})")]
    return most_added(base, own or head)


def calls_of(change: Change) -> str:
    old, new = change.before["calls"], change.after["calls"]
    within = f" within {change.outermost}" if change.outermost != change.name else ""
    in_base = f"{old:,}" if old else "none"
    return f"{counted(new, 'call')} of {change.name}{within} (base makes {in_base})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    return " and ".join(names)


def in_mib(count: float) -> str:
    return f"{count / MIB:,.2f} MiB"


def _is_conversion(change: Change) -> bool:
    return change.name == "aten::copy_" and "aten::_to_copy" in change.after["callers"]
