"""The sentences about a whole comparison."""

from ... import exit_codes
from ...report.comparison import VERDICTS, Comparison, Row
from .blocks import Note
from .grid import show_change

_OUTCOMES = {
    exit_codes.OK: "Pass",
    exit_codes.REGRESSION: "Regression",
    exit_codes.FAILED: "Failure",
    exit_codes.UNDECIDED: "Cannot judge",
}


def headline(comparison: Comparison) -> str:
    counts = comparison.counts()
    parts = {verdict: f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict]}
    if minor := sum(row.is_minor and row.verdict == "slower" for row in comparison.rows):
        parts["slower"] += f" ({minor:,} too small to fail the gate)"
    tally = ", ".join(parts.values())
    outcome = _OUTCOMES[comparison.exit_code]
    if is_undecided_in_part(comparison):
        outcome = f"No regression found, but {_undecided(comparison):,} undecided"
    return f"{outcome}: {tally or 'no results'}"


def first_look(row: Row) -> str:
    """A row after its screening, which cannot yet find it slower."""
    verdict = "not settled yet" if row.verdict == "inconclusive" else row.verdict
    return f"{row.name} as a whole: {show_change(row.ratio or 1)}, {verdict}; its calls come next"


def is_undecided_in_part(comparison: Comparison) -> bool:
    return comparison.exit_code == exit_codes.OK and _undecided(comparison) > 0


def _undecided(comparison: Comparison) -> int:
    """A minor call could not fail the gate, however it was decided."""
    return sum(row.verdict == "inconclusive" and not row.is_minor for row in comparison.rows)


def details(comparison: Comparison) -> list[str]:
    doubts = (f"{note.text} {note.command}".rstrip() for note in obstacles(comparison))
    return [*interpreters(comparison), *circumstances(comparison), *doubts]


def interpreters(comparison: Comparison) -> list[str]:
    return [on_interpreters(ratio)] if (ratio := comparison.interpreter_ratio) else []


def on_interpreters(ratio: float) -> str:
    return (
        f"The sides have different interpreters, and head's runs plain Python {show_change(ratio)}"
        ", which shows in every short call. To compare only the packages, make both environments "
        "from one interpreter: `python -m venv old && python -m venv new`."
    )


def has_causes(comparison: Comparison) -> bool:
    """A cause is stored as a sentence, which calls the sides base and head."""
    return any(row.why or row.has_remark("compile_cause") for row in comparison.rows)


def circumstances(comparison: Comparison) -> list[str]:
    lines = [f"Before: {comparison.before.label}", f"After: {comparison.after.label}"]
    if has_causes(comparison):
        lines = [f"{lines[0]}, called base", f"{lines[1]}, called head"]
    lines += differences(comparison)
    if mean := comparison.geometric_mean:
        lines.append(f"Geometric mean: {show_change(mean)} (for information only)")
    return lines + notes(comparison)


def differences(comparison: Comparison) -> list[str]:
    changed = comparison.differences.items()
    return [f"Differs in {name}: {old} -> {new}" for name, (old, new) in changed]


def notes(comparison: Comparison) -> list[str]:
    return [f"Note: {note}" for note in comparison.notes]


def obstacles(comparison: Comparison) -> list[Note]:
    return [Note(f"Cannot pass: {it.text}", command=it.command) for it in comparison.doubts()]
