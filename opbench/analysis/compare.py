"""Compares stored reports."""

import os
from collections.abc import Sequence

from ..errors import InputError, unknown
from ..report.comparison import Comparison, Origin, Row, worst_first
from ..report.model import Report, Result
from ..report.readers import load
from ..thresholds import parse_threshold
from .best_samples import estimate
from .environments import differences
from .intervals import verdict_of
from .matching import pair_up, row_for, settled_without_timing

Stored = Report | str | os.PathLike[str]


def compare(
    before: Stored,
    after: Stored | None = None,
    *,
    threshold: str | float = "10%",
    strict: bool = False,
    force: bool = False,
    variants: str | Sequence[str] | None = None,
) -> Comparison:
    """Judges `after` against `before`, each a Report or the path of one.

    With two `variants`, it judges the second against the first, and one report is enough.
    """
    default = parse_threshold(threshold)
    if after is None and variants is None:
        raise InputError("give two reports, or one report and --variants A,B")
    old, old_label = _opened(before, "before")
    new, new_label = (old, old_label) if after is None else _opened(after, "after")
    obstacles = [
        f"{label} is incomplete"
        for label, report in {old_label: old, new_label: new}.items()
        if not report.complete
    ]
    if variants is not None:
        first, second = _two_names(variants)
        old, new = _only(old, first, second), _only(new, second, second)
        old_label, new_label = f"{old_label} [{first}]", f"{new_label} [{second}]"

    mismatches = _mismatches(old, new)
    is_comparable = force or not mismatches
    if not is_comparable:
        obstacles += [f"{mismatch} (--force compares anyway)" for mismatch in mismatches]
    rows = [
        settled_without_timing(*pair) or _judged(*pair, default, is_comparable)
        for pair in pair_up(old.results, new.results, (old_label, new_label))
    ]
    return Comparison(
        before=Origin(label=old_label, environment=old.environment),
        after=Origin(label=new_label, environment=new.environment),
        strict=strict,
        differences=differences(*({**r.environment, "method": r.method} for r in (old, new))),
        notes=mismatches if force else [],
        obstacles=obstacles,
        rows=worst_first(rows),
    )


def _opened(report: Stored, label: str) -> tuple[Report, str]:
    return (report, label) if isinstance(report, Report) else (load(report), os.fspath(report))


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
    renamed = [each.model_copy(update={"variant": called, "ran": {}}) for each in results]
    return report.model_copy(update={"results": renamed})


def _mismatches(before: Report, after: Report) -> list[str]:
    facts = {
        "CPU": (before.environment.get("cpu"), after.environment.get("cpu")),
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


def _judged(before: Result | None, after: Result | None, default: float, comparable: bool) -> Row:
    assert before and after
    if not comparable:
        return row_for(before, after, "inconclusive", "the reports are not comparable")
    found = estimate(before.samples, after.samples)
    if found is None:
        ratio = after.best_us / before.best_us if before.best_us and after.best_us else None
        reason = "an interval needs times from two processes on each side"
        return row_for(before, after, "inconclusive", reason, ratio=ratio)
    before_us, after_us, interval = found
    # The earlier report's, so that a change cannot widen its own.
    threshold = default if before.threshold is None else before.threshold
    fields = {"before_us": before_us, "after_us": after_us, "threshold": threshold}
    verdict, reason = verdict_of(interval, threshold)
    return row_for(before, after, verdict, reason, interval, **fields)
