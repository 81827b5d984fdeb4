"""Compares stored reports."""

from collections.abc import Iterator
from typing import Any

from ..errors import InputError, unknown
from ..report.comparability import CPU, METHOD, Mismatch, conditions_of, mismatches
from ..report.comparison import Comparison, Origin, Row, remark, worst_first
from ..report.environment import differences
from ..report.model import WITH_COLLECTOR, Report, Result
from ..report.profile import Profile
from .best_samples import estimate
from .intervals import verdict_of
from .matching import pair_up, row_for, settled_without_timing
from .medians import judge_medians
from .memory import judge_memory
from .minor_calls import harmless_ratios, mark_minor
from .why.across_rows import note_changed_counts

Labelled = tuple[Report, str]


def compare_reports(
    before: Labelled,
    after: Labelled,
    threshold: float,
    strict: bool,
    force: bool,
    variants: tuple[str, str] | None,
    memory_threshold: float | None = None,
) -> Comparison:
    (old, old_label), (new, new_label) = before, after
    if variants is None and isinstance(old, Profile) != isinstance(new, Profile):
        raise InputError("a profile can be compared only with another profile")
    obstacles = [
        f"{label} is incomplete"
        for label, report in {old_label: old, new_label: new}.items()
        if not report.complete
    ]
    if variants is not None:
        first, second = variants
        old, new = _only(old, first, second), _only(new, second, second)
        old_label, new_label = f"{old_label} [{first}]", f"{new_label} [{second}]"

    if force:
        old = _at_the_threads_of(new, old)

    whole = mismatches(conditions_of(old), conditions_of(new), "compare")
    # A merged report's results come from several machines, so those are asked of each pair.
    unequal = dict.fromkeys(_sentence(each) for each in whole if each.fact != CPU)
    rows, lacks_peaks = [], []
    namesakes = {each.name for each in old.results + new.results if "#" in each.variant}
    for pair in pair_up(old.results, new.results, (old_label, new_label)):
        own = _mismatches_of(old, new, *pair)
        # A result that is timed in a way of its own is set apart, and holds up no other.
        unequal |= dict.fromkeys(_sentence(each) for each in own if each.fact != METHOD)
        rows.append(
            settled_without_timing(*pair)
            or _unmatchable(*pair, namesakes)
            or _judged(*pair, threshold, [] if force else own)
        )
        if memory_threshold is not None and all(it and it.status == "ok" for it in pair):
            peaks = [[it.peak_bytes] for it in pair if it and it.peak_bytes is not None]
            lacks_peaks.append(len(peaks) < 2)
            if len(peaks) == 2 and rows[-1].ratio:
                rows[-1].add(judge_memory("peak_memory", peaks[0], peaks[1], memory_threshold))
    notes = [*(unequal if force else []), *_notes({old_label: old, new_label: new})]
    if any(lacks_peaks):
        text = f"{sum(lacks_peaks):,} of {len(lacks_peaks):,} cases have no peak memory to compare"
        (obstacles if strict or all(lacks_peaks) else notes).append(text)
    mark_minor(rows, harmless_ratios(old.results), threshold)
    note_changed_counts(rows)
    if not force:
        obstacles += [f"{sentence} (--force compares anyway)" for sentence in unequal]
    return Comparison(
        before=Origin(label=old_label, environment=old.environment, results=old.results),
        after=Origin(label=new_label, environment=new.environment, results=new.results),
        strict=strict,
        threshold=threshold,
        differences=_differences(old, new),
        notes=notes,
        obstacles=obstacles,
        rows=worst_first(rows),
    )


def _at_the_threads_of(model: Report, report: Report) -> Report:
    """Lines up two runs that each have one thread count, but not the same."""
    wanted, own = ({result.threads for result in each.results} for each in (model, report))
    if len(wanted) != 1 or len(own) != 1 or wanted == own or None in wanted | own:
        return report
    results = [
        each.model_copy(update={"threads": model.results[0].threads}) for each in report.results
    ]
    return report.model_copy(update={"results": results})


def _differences(before: Report, after: Report) -> dict[str, tuple[Any, Any]]:
    found = differences(before.environment, after.environment)
    if before.method != after.method:
        found["method"] = (before.method, after.method)
    if None in (before.method, after.method):  # what another tool did not record has not changed
        return {name: pair for name, pair in found.items() if None not in pair}
    return found


def _notes(reports: dict[str, Report]) -> Iterator[str]:
    for label, report in reports.items():
        if report.method is None:
            machine = "" if report.environment.get("cpu") else "machine, "
            yield (
                f"{label} is from another tool, so its {machine}threads and timing method are "
                "unknown; cases are matched by name, and compared by their medians"
            )
        yield from (f"{label}: {note}" for note in report.notes)


def _mismatches_of(
    old: Report, new: Report, before: Result | None, after: Result | None
) -> list[Mismatch]:
    if not (before and after):
        return []
    sides = [conditions_of(old, before), conditions_of(new, after)]
    if None not in (
        before.collects,
        after.collects,
    ):  # Where it is off, it would have cost nothing.
        sides = [
            it._replace(method=it.method and ((it.method - 1) & ~WITH_COLLECTOR) + 1)
            for it in sides
        ]
    return list(mismatches(sides[0], sides[1], "compare"))


def _sentence(mismatch: Mismatch) -> str:
    return f"the {mismatch.fact.name} differs: {mismatch.old} and {mismatch.new}"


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


def _unmatchable(before: Result | None, after: Result | None, namesakes: set[str]) -> Row | None:
    if before and after and (before.imported or after.imported) and after.name in namesakes:
        return row_for(before, after, "inconclusive", [remark("namesakes")])
    return None


def _judged(
    before: Result | None, after: Result | None, default: float, unequal: list[Mismatch]
) -> Row:
    assert before and after
    if unequal:
        grounds = [remark("not_comparable", text=_sentence(unequal[0]))]
        return row_for(before, after, "inconclusive", grounds)
    # The earlier report's threshold counts, so that a change cannot widen its own.
    threshold = default if before.threshold is None else before.threshold
    if before.imported or after.imported:
        verdict, grounds, ratio, spread = judge_medians(before, after, threshold)
        medians = {"before_us": before.median_us, "after_us": after.median_us, "ratio": ratio}
        return row_for(before, after, verdict, grounds, spread, threshold=threshold, **medians)
    found = estimate(before.samples, after.samples)
    if found is None:
        ratio = after.best_us / before.best_us if before.best_us and after.best_us else None
        return row_for(before, after, "inconclusive", [remark("one_process")], ratio=ratio)
    before_us, after_us, interval = found
    fields = {"before_us": before_us, "after_us": after_us, "threshold": threshold}
    verdict, bound = verdict_of(interval, threshold)
    return row_for(before, after, verdict, [bound], interval, **fields)
