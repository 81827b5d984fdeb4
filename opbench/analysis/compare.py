"""Compares stored reports."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import InputError, unknown
from ..formats.readers import load
from ..report.comparison import Comparison, Origin, Row, worst_first
from ..report.model import Report, Result
from ..report.profile import Profile
from ..thresholds import COMPARE_THRESHOLD, parse_threshold
from .best_samples import estimate
from .environments import differences
from .intervals import verdict_of
from .matching import pair_up, row_for, settled_without_timing
from .medians import judge_medians

Stored = Report | str | os.PathLike[str]


def compare(
    before: Stored,
    after: Stored | None = None,
    *,
    threshold: str | float = COMPARE_THRESHOLD,
    strict: bool = False,
    force: bool = False,
    variants: str | Sequence[str] | None = None,
    occurrence: str | int | None = None,
) -> Comparison:
    """Judges `after` against `before`, each a Report or the path of one.

    With two `variants`, it judges the second against the first, and one report is enough.
    `occurrence` is as for `load`; "first,last" gives one for each file.
    """
    default = parse_threshold(threshold)
    if after is None and variants is None:
        raise InputError("give two reports, or one report and --variants A,B")
    choices = [None] if occurrence is None else str(occurrence).split(",", 1)
    old, old_label = _opened(before, "before", choices[0])
    new, new_label = (old, old_label) if after is None else _opened(after, "after", choices[-1])
    if variants is None:  # two variants' operators have different names
        old, new = _with_profiler_rows(old, new)
    obstacles = [
        f"{label} is incomplete"
        for label, report in {old_label: old, new_label: new}.items()
        if not report.complete
    ]
    if variants is not None:
        first, second = _two_names(variants)
        old, new = _only(old, first, second), _only(new, second, second)
        old_label, new_label = f"{old_label} [{first}]", f"{new_label} [{second}]"

    shared = _mismatches(old, new)
    mismatches, rows = dict.fromkeys(shared), []
    namesakes = {each.name for each in old.results + new.results if "#" in each.variant}
    for pair in pair_up(old.results, new.results, (old_label, new_label)):
        own = _other_cpu(old, new, *pair)
        mismatches |= dict.fromkeys(own)
        rows.append(
            settled_without_timing(*pair)
            or _unmatchable(*pair, namesakes)
            or _judged(*pair, default, force or not (shared or own))
        )
    if not force:
        obstacles += [f"{mismatch} (--force compares anyway)" for mismatch in mismatches]
    return Comparison(
        before=Origin(label=old_label, environment=old.environment, results=old.results),
        after=Origin(label=new_label, environment=new.environment, results=new.results),
        strict=strict,
        differences=_differences(old, new),
        notes=[*(mismatches if force else []), *_notes({old_label: old, new_label: new})],
        obstacles=obstacles,
        rows=worst_first(rows),
    )


def _opened(report: Stored, label: str, occurrence: str | None) -> tuple[Report, str]:
    if isinstance(report, Report):
        return report, label
    return load(report, occurrence=occurrence), os.fspath(report)


def _with_profiler_rows(before: Report, after: Report) -> tuple[Report, Report]:
    if isinstance(before, Profile) and isinstance(after, Profile):
        wanted = before.large_operators() | after.large_operators()
        return before.with_profiler_rows(wanted), after.with_profiler_rows(wanted)
    if isinstance(before, Profile) or isinstance(after, Profile):
        raise InputError("a profile can be compared only with another profile")
    return before, after


def _differences(before: Report, after: Report) -> dict[str, tuple[Any, Any]]:
    found = differences(*({**each.environment, "method": each.method} for each in (before, after)))
    if None in (before.method, after.method):  # what another tool did not record has not changed
        return {name: pair for name, pair in found.items() if None not in pair}
    return found


def _notes(reports: dict[str, Report]) -> Iterator[str]:
    for label, report in reports.items():
        if report.method is None:
            yield (
                f"{label} is from another tool, so its machine, threads and timing method are "
                "unknown; cases are matched by name, and compared by their medians"
            )
        yield from (f"{label}: {note}" for note in report.notes)


def _other_cpu(old: Report, new: Report, before: Result | None, after: Result | None) -> list[str]:
    """Asked of each pair, since a merged report's results come from several machines."""
    cpus = (old.cpu_of(before), new.cpu_of(after)) if before and after else (None, None)
    return [f"the CPU differs: {cpus[0]} and {cpus[1]}"] * (None not in cpus and cpus[0] != cpus[1])


def _two_names(variants: str | Sequence[str]) -> list[str]:
    names = [
        name.strip() for name in (variants.split(",") if isinstance(variants, str) else variants)
    ]
    if len(names) != 2:
        raise InputError("--variants takes two names: the baseline, then the one to judge")
    return names


def _only(report: Report, variant: str, called: str) -> Report:
    results = [each for each in report.results if each.variant == variant]
    if not results:
        raise InputError(unknown("variant", variant, (each.variant for each in report.results)))
    # Two variants are expected to run different code, so that is not worth a remark.
    renamed = [
        each.model_copy(update={"variant": called, "ran": {}, "only_variant": True})
        for each in results
    ]
    return report.model_copy(update={"results": renamed})


def _mismatches(before: Report, after: Report) -> list[str]:
    facts = {
        "--cold-cache setting": tuple(
            each.environment.get("cold_cache") for each in (before, after)
        ),
        "timing method": (before.method, after.method),
    }
    return [
        f"the {name} differs: {old} and {new}"
        for name, (old, new) in facts.items()
        if old != new and None not in (old, new)
    ]


def _unmatchable(before: Result | None, after: Result | None, namesakes: set[str]) -> Row | None:
    if before and after and (before.imported or after.imported) and after.name in namesakes:
        reason = "several benchmarks have this name, and the other tool's file does not say which"
        return row_for(before, after, "inconclusive", reason)
    return None


def _judged(before: Result | None, after: Result | None, default: float, comparable: bool) -> Row:
    assert before and after
    if not comparable:
        return row_for(before, after, "inconclusive", "the reports are not comparable")
    # The earlier report's, so that a change cannot widen its own.
    threshold = default if before.threshold is None else before.threshold
    if before.imported or after.imported:
        verdict, reason, ratio, spread = judge_medians(before, after, threshold)
        medians = {"before_us": before.median_us, "after_us": after.median_us, "ratio": ratio}
        return row_for(before, after, verdict, reason, spread, threshold=threshold, **medians)
    found = estimate(before.samples, after.samples)
    if found is None:
        ratio = after.best_us / before.best_us if before.best_us and after.best_us else None
        reason = "an interval needs times from two processes on each side"
        return row_for(before, after, "inconclusive", reason, ratio=ratio)
    before_us, after_us, interval = found
    fields = {"before_us": before_us, "after_us": after_us, "threshold": threshold}
    verdict, reason = verdict_of(interval, threshold)
    return row_for(before, after, verdict, reason, interval, **fields)
