"""`opbench.compare`, which opens files so that analysis/ does not have to."""

import os
from collections.abc import Sequence

from .analysis.compare import Labelled, compare_reports
from .errors import InputError
from .formats.readers import load
from .formats.views import reasons
from .names import split_commas
from .report.comparison import Comparison
from .report.model import Report
from .thresholds import COMPARE_THRESHOLD, parse_threshold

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
    memory_threshold: str | float | None = None,
) -> Comparison:
    """Judges `after` against `before`, each a Report or the path of one.

    With two `variants`, it judges the second against the first, and one report is enough.
    `occurrence` is as for `load`; "first,last" gives one for each file.
    """
    default = parse_threshold(threshold)
    if after is None and variants is None:
        raise InputError("give two reports, or one report and --variants A,B")
    choices = [None] if occurrence is None else str(occurrence).split(",", 1)
    old = _opened(before, "before", choices[0])
    new = old if after is None else _opened(after, "after", choices[-1])
    names = None if variants is None else _two_names(variants)
    for_memory = None if memory_threshold is None else parse_threshold(memory_threshold)
    comparison = compare_reports(old, new, default, strict, force, names, for_memory)
    reasons.fill_in(comparison.rows)
    return comparison


def _opened(report: Stored, label: str, occurrence: str | None) -> Labelled:
    if isinstance(report, Report):
        return report, label
    return load(report, occurrence=occurrence), os.fspath(report)


def _two_names(variants: str | Sequence[str]) -> tuple[str, str]:
    names = split_commas(variants) if isinstance(variants, str) else list(map(str.strip, variants))
    if len(names) != 2:
        raise InputError("--variants takes two names: the baseline, then the one to judge")
    return names[0], names[1]
