"""Pairs the results of two sides, and gives the verdicts that need no statistics."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import InputError
from ..report.comparison import TIME, Judgement, Remark, Row, Verdict, remark
from ..report.model import FAILURES, Identified, Result
from .compilations import compilation_differences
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
    def row(verdict: Verdict, kind: str, **facts: Any) -> Row:
        return row_for(before, after, verdict, [remark(kind, **facts)])

    if after is None:
        return row("missing", "absent", side="later")
    if after.status in FAILURES:
        also = {"earlier": before.status} if before and before.status in FAILURES else {}
        kind = "status_as_before" if also else "status"
        return row("failed", kind, status=after.status, text=after.reason, **also)
    if after.status == "skipped":
        return row("missing", "status", status=after.status, text=after.reason)
    if before is None:
        return row("new", "absent", side="earlier")
    if before.status in ("error", "timeout"):
        return row("inconclusive", "failed_before", text=before.reason)
    if before.status != "ok":
        return row("new", "untimed_before", text=before.reason)
    if change := _changed_inputs(before, after):
        return row("inconclusive", "inputs_differ", text=change)
    return None


def row_for(
    before: Result | None,
    after: Result | None,
    verdict: Verdict,
    grounds: list[Remark],
    interval: Interval | None = None,
    **fields: Any,
) -> Row:
    """Makes a row from the verdict on its time."""
    named = after or before
    identity = {name: getattr(named, name) for name in Identified.model_fields}
    times = {"before_us": before and before.best_us, "after_us": after and after.best_us}
    times["before_count"] = before and before.count
    fields = identity | times | (interval._asdict() if interval else {}) | fields
    remarks = [*grounds, *_remarks(before, after)]
    row = Row(verdict=verdict, remarks=remarks, **fields)
    row.add(time_judgement(row, verdict))
    return row


def time_judgement(row: Row, verdict: Verdict) -> Judgement:
    own = row.model_dump(include={"threshold", "low", "high"})
    own["verdict"] = verdict
    return Judgement(metric=TIME, unit="us", before=row.before_us, after=row.after_us, **own)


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


def _remarks(before: Result | None, after: Result | None) -> Iterator[Remark]:
    """Changes that may explain a verdict, or that a reviewer should know of."""
    if not (before and after and before.status == after.status == "ok"):
        return
    for fact in ("isa", "algorithm", "engine"):
        if fact in before.ran and fact in after.ran and before.ran[fact] != after.ran[fact]:
            yield remark("ran", fact=fact, before=before.ran[fact], after=after.ran[fact])
    if before.count and after.count and before.count != after.count:
        yield remark("count", before=before.count, after=after.count)
    if before.mode != after.mode:  # A CSV does not give its mode.
        yield remark("modes", before=before.mode, after=after.mode)
    if (before.check, after.check) == ("passed", "unchecked") and not after.imported:
        yield remark("no_longer_checked")
    if compiled := compilation_differences(before.compilation, after.compilation):
        yield from compiled.remarks()
    for text, kind in {it.text: it.kind for it in before.warnings + after.warnings}.items():
        yield remark("unstable" if kind == "unstable" else "text", text=text)
    yield from (remark("text", text=text) for text in after.left_out)
