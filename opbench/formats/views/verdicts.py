"""The cells and sentences of a comparison, for the table and Markdown formats."""

from ... import exit_codes
from ...report.comparison import VERDICTS, Comparison, Row
from .grid import show_change, show_time
from .summary import case_title

HEADINGS = ["verdict", "before", "after", "ratio", "interval", "case", "variant", "reason"]
NUMERIC = range(1, 5)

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
        outcome = f"No regression found, but {counts['inconclusive']:,} undecided"
    return f"{outcome}: {tally or 'no results'}"


def is_undecided_in_part(comparison: Comparison) -> bool:
    return comparison.exit_code == exit_codes.OK and comparison.counts()["inconclusive"] > 0


def details(comparison: Comparison) -> list[str]:
    lines = [f"Before: {comparison.before.label}", f"After: {comparison.after.label}"]
    lines += differences(comparison)
    if mean := comparison.geometric_mean:
        lines.append(f"Geometric mean: {show_change(mean)} (for information only)")
    return lines + notes(comparison) + obstacles(comparison)


def differences(comparison: Comparison) -> list[str]:
    changed = comparison.differences.items()
    return [f"Differs in {name}: {old} -> {new}" for name, (old, new) in changed]


def notes(comparison: Comparison) -> list[str]:
    return [f"Note: {note}" for note in comparison.notes]


def obstacles(comparison: Comparison) -> list[str]:
    return [f"Cannot pass: {reason}" for reason in comparison.why_undecided()]


def row_cells(row: Row) -> list[str]:
    return [
        row.verdict.upper() if row.verdict in ("failed", "slower") else row.verdict,
        show_time(row.before_us),
        show_time(row.after_us),
        _ratio(row.ratio),
        "-" if row.low is None else f"{_ratio(row.low)} to {_ratio(row.high)}",
        case_title(row),
        row.variant,
        row.reason,
    ]


def _ratio(ratio: float | None) -> str:
    if ratio is None:
        return "-"
    return f"{ratio:.3f}" if 0.01 <= ratio < 100 else f"{ratio:.3g}"
