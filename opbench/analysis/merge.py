"""Joins the reports of a sharded run, or the comparisons of a sharded gate."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..errors import InputError
from ..measure.options import measuring_options
from ..report.comparison import Comparison, Origin, worst_first
from ..report.environment import combined, commit_in, is_dirty, with_machines
from ..report.model import Identified, Report, Shards
from ..report.profile import Profile

Stored = TypeVar("Stored", Report, Comparison)
Parts = Sequence[tuple[str, Stored]]  # each with its file's name

_UNFINISHED_GATE = "the gate did not finish"
_MISSING = "missing shards"


def merge(parts: Sequence[tuple[str, Report | Comparison]]) -> Report | Comparison:
    reports = [(label, part) for label, part in parts if isinstance(part, Report)]
    comparisons = [(label, part) for label, part in parts if isinstance(part, Comparison)]
    if reports and comparisons:
        raise InputError(f"{reports[0][0]} is a report, but {comparisons[0][0]} is a comparison")
    for label, report in reports:
        if isinstance(report, Profile):
            raise InputError(f"{label} is a profile, and those cannot be merged")
    return _merge_reports(reports) if reports else _merge_comparisons(comparisons)


def missing_shards(shards: Shards | None) -> str | None:
    absent = sorted(set(range(1, shards.of + 1)) - set(shards.numbers)) if shards else []
    if not (shards and absent):
        return None
    shown = ", ".join(f"{number}/{shards.of}" for number in absent[:20])
    return f"{_MISSING}: {shown}{', ...' * (len(absent) > 20)}"


def _merge_reports(parts: Parts[Report]) -> Report:
    _require_equal(parts, "commit", lambda report: commit_in(report.environment))
    _require_equal(parts, "timing method", lambda report: report.method)
    _require_equal(
        parts, "--cold-cache setting", lambda report: report.environment.get("cold_cache")
    )
    shards = _merge_shards(parts, lambda report: report.complete)
    if shards:  # or none of the settings would cover the suite
        _require_equal(
            parts, "flags for measuring", lambda report: measuring_options(report.request)
        )
    _require_no_overlap([(label, report.results) for label, report in parts])
    reports = sorted((report for _, report in parts), key=_first_shard)
    is_finished = not shards.unfinished if shards else all(report.complete for report in reports)
    request = reports[0].request if shards else None
    if request:  # --resume can then measure whatever is missing
        options = {
            name: value for name, value in request.get("options", {}).items() if name != "shard"
        }
        request = request | {"options": options}
    return Report(
        method=reports[0].method,
        complete=is_finished and not missing_shards(shards),
        tag=",".join(dict.fromkeys(report.tag for report in reports)),
        environment=combined(report.environment for report in reports),
        notes=_notes(reports, shards) + _doubts([each.environment for each in reports]),
        request=request,
        shards=shards,
        results=[result for report in reports for result in with_machines(report)],
        **{name: value for report in reports for name, value in (report.model_extra or {}).items()},
    )


def _merge_comparisons(parts: Parts[Comparison]) -> Comparison:
    _require_equal(parts, "base commit", lambda each: commit_in(each.before.environment))
    _require_equal(parts, "head commit", lambda each: commit_in(each.after.environment))
    _require_equal(parts, "threads", lambda each: each.after.environment.get("threads"))
    shards = _merge_shards(parts, lambda each: _UNFINISHED_GATE not in each.obstacles)
    _require_no_overlap([(label, each.rows) for label, each in parts])
    comparisons = sorted((each for _, each in parts), key=_first_shard)
    before, after = (
        Origin(label=sides[0].label, environment=combined(side.environment for side in sides))
        for sides in zip(*((each.before, each.after) for each in comparisons), strict=True)
    )
    obstacles = [
        text for each in comparisons for text in each.obstacles if not text.startswith(_MISSING)
    ]
    rows = [
        row.model_copy(update={"host": row.host or each.after.environment.get("host")})
        for each in comparisons
        for row in each.rows
    ]
    return Comparison(
        before=before,
        after=after,
        strict=any(each.strict for each in comparisons),
        differences={name: pair for each in comparisons for name, pair in each.differences.items()},
        notes=_notes(comparisons, None),
        obstacles=list(filter(None, [*dict.fromkeys(obstacles), missing_shards(shards)])),
        shards=shards,
        rows=worst_first(rows),
    )


def _merge_shards(parts: Parts[Stored], is_finished: Callable[[Stored], bool]) -> Shards | None:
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
        is_merged = len(part.shards.numbers) > 1 or _lacks_shards(part)
        unfinished += (
            part.shards.unfinished if is_merged or is_finished(part) else part.shards.numbers
        )
    first = parts[0][1].shards
    return first and first.model_copy(update={"numbers": sorted(holders), "unfinished": unfinished})


def _lacks_shards(part: Report | Comparison) -> bool:
    return any(text.startswith(_MISSING) for text in (*part.notes, *getattr(part, "obstacles", ())))


def _first_shard(part: Report | Comparison) -> list[int]:
    return part.shards.numbers if part.shards else []


def _notes(parts: Sequence[Report | Comparison], shards: Shards | None) -> list[str]:
    kept = (note for part in parts for note in part.notes if not note.startswith(_MISSING))
    return list(filter(None, [*dict.fromkeys(kept), missing_shards(shards)]))


def _doubts(environments: list[dict[str, Any]]) -> list[str]:
    versions = [each.get("versions") for each in environments]
    known = [each for each in versions if isinstance(each, dict)]
    names = dict.fromkeys(name for each in known for name in each)
    mixed = [name for name in names if len({str(each[name]) for each in known if name in each}) > 1]
    doubts = [f"the parts ran different versions of {name}" for name in mixed]
    return doubts + ["only some parts had uncommitted edits"] * (
        len(set(map(is_dirty, environments))) > 1
    )


def _require_equal(parts: Parts[Stored], what: str, fact_of: Callable[[Stored], Any]) -> None:
    first_label, first = parts[0]
    for label, part in parts[1:]:
        if fact_of(part) != fact_of(first):
            old, new = (fact_of(each) or "none" for each in (first, part))
            raise InputError(f"{first_label} and {label} differ in their {what}: {old} and {new}")


def _require_no_overlap(parts: Sequence[tuple[str, Sequence[Identified]]]) -> None:
    """By case: variants that were timed apart could not be set against each other."""
    holders: dict[Any, int] = {}
    for index, (label, measured) in enumerate(parts):
        for each in measured:
            key = (*each.case_key, each.variant.partition("#")[2])
            if (holder := holders.setdefault(key, index)) != index:
                raise InputError(f"{parts[holder][0]} and {label} overlap: both hold {each.name}")
