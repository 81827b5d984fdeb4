"""Pairs the results of two sides, and gives the verdicts that need no statistics."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..report.comparison import Row, Verdict
from ..report.model import FAILURES, Identified, Result
from .intervals import Interval

Pair = tuple[Result | None, Result | None]


def pair_up(before: Iterable[Result], after: Iterable[Result], labels: Iterable[str]) -> list[Pair]:
    """Leaves out what neither side attempted."""
    old, new = (_by_identity(*side) for side in zip((before, after), labels, strict=True))
    if any(result.imported for side in (old, new) for result in side.values()):
        pairs = _pairs_by_name(old.values(), new.values())
    else:
        pairs = [(old.get(key), new.get(key)) for key in old | new]
    return list(filter(was_attempted, pairs))


def was_attempted(pair: Iterable[Result | None]) -> bool:
    return any(each and each.status != "skipped" for each in pair)


def settled_without_timing(before: Result | None, after: Result | None) -> Row | None:
    if after is None:
        return row_for(before, after, "missing", "it is not in the later results")
    if after.status in FAILURES:
        also = (
            f" (it was {before.status} before too)" if before and before.status in FAILURES else ""
        )
        return row_for(before, after, "failed", f"{after.status}: {after.reason}{also}")
    if after.status == "skipped":
        return row_for(before, after, "missing", f"skipped: {after.reason}")
    if before is None:
        return row_for(before, after, "new", "it is not in the earlier results")
    if before.status in ("error", "timeout"):
        return row_for(before, after, "inconclusive", f"it failed before: {before.reason}")
    if before.status != "ok":
        return row_for(before, after, "new", f"it had no time before: {before.reason}")
    if change := _changed_inputs(before, after):
        return row_for(before, after, "inconclusive", f"the inputs differ: {change}")
    return None


def row_for(
    before: Result | None,
    after: Result | None,
    verdict: Verdict,
    reason: str,
    interval: Interval | None = None,
    **fields: Any,
) -> Row:
    named = after or before
    identity = {name: getattr(named, name) for name in Identified.model_fields}
    times = {"before_us": before and before.best_us, "after_us": after and after.best_us}
    fields = identity | times | (interval._asdict() if interval else {}) | fields
    return Row(verdict=verdict, reason=reason + _remarks(before, after), **fields)


def _pairs_by_name(before: Iterable[Result], after: Iterable[Result]) -> list[Pair]:
    """Other tools' files know a case only by its name and direction. More is used to break ties."""
    groups: defaultdict[Any, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for side, results in enumerate((before, after)):
        for result in results:
            groups[result.shown_name(), result.direction][side].append(result)
    pairs: list[Pair] = []
    for (name, _), (old, new) in groups.items():
        if len(old) == len(new) == 1:
            pairs.append((old[0], new[0]))
            continue
        told_apart = [{(each.mode, each.variant): each for each in side} for side in (old, new)]
        if sum(map(len, told_apart)) < len(old) + len(new):
            raise InputError(
                f"{name} has several thread counts, and the other file does not say which"
            )
        pairs += [
            (told_apart[0].get(k), told_apart[1].get(k)) for k in told_apart[0] | told_apart[1]
        ]
    return pairs


def _by_identity(results: Iterable[Result], label: str) -> dict[Any, Result]:
    found: dict[Any, Result] = {}
    for result in results:
        if (identity := result.identity) in found:
            raise InputError(f"{label}: {result.name} [{result.variant}] appears twice")
        found[identity] = result
    return found


def _changed_inputs(before: Result, after: Result) -> str | None:
    old, new = (
        {name: f"{each.get('dtype')}{each.get('shape')}" for name, each in result.inputs.items()}
        for result in (before, after)
    )
    for name in old.keys() & new.keys():
        if old[name] != new[name]:
            return f"{name} was {old[name]} and is {new[name]}"
    is_recorded = all(
        "inputs" in each.model_fields_set and not each.imported for each in (before, after)
    )
    if is_recorded and sorted(old.values()) != sorted(new.values()):  # a mere rename is fine
        return " became ".join(", ".join(side.values()) or "no arrays" for side in (old, new))
    return None


def _remarks(before: Result | None, after: Result | None) -> str:
    """Changes that may explain a verdict, or that a reviewer should know of."""
    if not (before and after and before.status == after.status == "ok"):
        return ""
    remarks = [
        f"{fact} {before.ran[fact]} became {after.ran[fact]}"
        for fact in ("isa", "algorithm", "engine")
        if fact in before.ran and fact in after.ran and before.ran[fact] != after.ran[fact]
    ]
    if before.count and after.count and before.count != after.count:
        remarks.append(f"its count in the model went from {before.count:,} to {after.count:,}")
    if before.mode != after.mode:  # a CSV does not give its mode
        remarks.append(f"the modes are {before.mode} and {after.mode}, as far as the files say")
    if (before.check, after.check) == ("passed", "unchecked") and not after.imported:
        remarks.append("its output is no longer checked")
    remarks += dict.fromkeys(warning.text for warning in before.warnings + after.warnings)
    remarks += after.left_out
    return "".join(f"; {remark}" for remark in remarks)
