"""Joins the reports of a sharded run, or the comparisons of a sharded gate."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

from ..errors import InputError
from ..report.comparability import Conditions, Purpose, conditions_of, mismatches
from ..report.comparison import Comparison, Origin, worst_first
from ..report.environment import Environment, combined, is_dirty, versions_in
from ..report.model import Identified, Report, Shards
from ..report.profile import Profile

Stored = TypeVar("Stored", Report, Comparison)
Parts = Sequence[tuple[str, Stored]]  # each with its file's name


def merge(parts: Sequence[tuple[str, Report | Comparison]]) -> Report | Comparison:
    reports = [(label, part) for label, part in parts if isinstance(part, Report)]
    comparisons = [(label, part) for label, part in parts if isinstance(part, Comparison)]
    if reports and comparisons:
        raise InputError(f"{reports[0][0]} is a report, but {comparisons[0][0]} is a comparison")
    for label, report in reports:
        if isinstance(report, Profile):
            raise InputError(f"{label} is a profile, and those cannot be merged")
    return _merge_reports(reports) if reports else _merge_comparisons(comparisons)


def _merge_reports(parts: Parts[Report]) -> Report:
    _require_equal(parts, "tool", lambda it: "another" if it.method is None else "opbench")
    shards = _merge_shards(parts)
    _require_comparable(parts, conditions_of, "merge shards" if shards else "merge")
    _require_no_overlap([(label, report.results) for label, report in parts])
    reports = sorted((report for _, report in parts), key=_first_shard)
    is_finished = not shards.unfinished if shards else all(report.complete for report in reports)
    request = reports[0].request if shards else None
    if request:  # --resume can then measure whatever is missing
        options = {
            name: value for name, value in request.get("options", {}).items() if name != "shard"
        }
        request = {**request, "options": options}
    return Report(
        method=reports[0].method,
        complete=is_finished and not _missing(shards),
        tag=",".join(dict.fromkeys(report.tag for report in reports)),
        baseline=reports[0].baseline,
        environment=combined(report.environment for report in reports),
        notes=[
            *_remarks(reports, lambda it: it.notes),
            *_missing(shards),
            *_doubts([each.environment for each in reports]),
        ],
        request=request,
        shards=shards,
        results=[result for report in reports for result in report.results_with_machines()],
        **{name: value for report in reports for name, value in (report.model_extra or {}).items()},
    )


def _merge_comparisons(parts: Parts[Comparison]) -> Comparison:
    shards = _merge_shards(parts)
    for side in (lambda it: it.before, lambda it: it.after):
        _require_comparable(parts, partial(_side_conditions, side), "merge shards")
    _require_no_overlap([(label, each.rows) for label, each in parts])
    comparisons = sorted((each for _, each in parts), key=_first_shard)
    before, after = (
        Origin(label=sides[0].label, environment=combined(side.environment for side in sides))
        for sides in zip(*((each.before, each.after) for each in comparisons), strict=True)
    )
    rows = [
        row.model_copy(update={"host": row.host or each.after.environment.get("host")})
        for each in comparisons
        for row in each.rows
    ]
    return Comparison(
        before=before,
        after=after,
        complete=all(each.complete for each in comparisons),
        threshold=comparisons[0].threshold,
        flags=comparisons[0].flags,
        interpreter_ratio=comparisons[0].interpreter_ratio,
        strict=any(each.strict for each in comparisons),
        differences={name: pair for each in comparisons for name, pair in each.differences.items()},
        notes=_remarks(comparisons, lambda it: it.notes),
        obstacles=_remarks(comparisons, lambda it: it.obstacles) + _missing(shards),
        shards=shards,
        rows=worst_first(rows),
    )


def _merge_shards(parts: Parts[Stored]) -> Shards | None:
    _require_equal(parts, "number of shards", lambda part: part.shards and part.shards.of)
    _require_equal(parts, "selection of cases", lambda part: part.shards and part.shards.suite)
    holders: dict[int, str] = {}
    unfinished: list[int] = []
    for label, part in parts:
        if not part.shards:
            return None
        for number in part.shards.numbers:
            if number in holders:
                raise InputError(f"{holders[number]} and {label} overlap: both hold shard {number}")
            holders[number] = label
        # A merged file is incomplete for what it lacks, which another part may now supply.
        is_finished = part.shards.is_merged or part.complete
        unfinished += part.shards.unfinished if is_finished else part.shards.numbers
    first = parts[0][1].shards
    return first and first.model_copy(
        update={"numbers": sorted(holders), "unfinished": unfinished, "is_merged": True}
    )


def _first_shard(part: Report | Comparison) -> list[int]:
    return part.shards.numbers if part.shards else []


def _missing(shards: Shards | None) -> list[str]:
    sentence = shards.missing() if shards else None
    return [sentence] if sentence else []


def _remarks(parts: Sequence[Stored], remarks_of: Callable[[Stored], list[str]]) -> list[str]:
    """What a part said of the shards that it lacked no longer holds."""
    kept = (text for it in parts for text in remarks_of(it) if text not in _missing(it.shards))
    return list(dict.fromkeys(kept))


def _doubts(environments: list[Environment]) -> list[str]:
    known = [versions_in(each) for each in environments]
    names = dict.fromkeys(name for each in known for name in each)
    mixed = [name for name in names if len({str(each[name]) for each in known if name in each}) > 1]
    doubts = [f"the parts ran different versions of {name}" for name in mixed]
    if len(set(map(is_dirty, environments))) > 1:
        doubts.append("only some parts had uncommitted edits")
    return doubts


def _side_conditions(side: Callable[[Comparison], Origin], comparison: Comparison) -> Conditions:
    environment = side(comparison).environment
    return Conditions(environment, flags=comparison.flags, threshold=comparison.threshold)


def _require_comparable(
    parts: Parts[Stored], conditions: Callable[[Stored], Conditions], purpose: Purpose
) -> None:
    """Every pair is tried, since a fact that one part did not record may differ between others."""
    for (first, old), (second, new) in combinations([(n, conditions(it)) for n, it in parts], 2):
        for fact, was, now in mismatches(old, new, purpose):
            raise InputError(f"{first} and {second} differ in their {fact.name}: {was} and {now}")


def _require_equal(parts: Parts[Stored], what: str, fact_of: Callable[[Stored], Any]) -> None:
    first_label, first = parts[0]
    for label, part in parts[1:]:
        if fact_of(part) != fact_of(first):
            old, new = (fact_of(each) or "none" for each in (first, part))
            raise InputError(f"{first_label} and {label} differ in their {what}: {old} and {new}")


def _require_no_overlap(parts: Sequence[tuple[str, Sequence[Identified]]]) -> None:
    """It goes by case, since variants that were timed apart cannot be compared."""
    holders: dict[Any, int] = {}
    for index, (label, measured) in enumerate(parts):
        for each in measured:
            key = (*each.case_key, each.variant.partition("#")[2])
            if (holder := holders.setdefault(key, index)) != index:
                raise InputError(f"{parts[holder][0]} and {label} overlap: both hold {each.name}")
