"""What to say about one row of a comparison: its change, its reason and its causes."""

import re

from ...report.comparison import Row
from .blocks import Note
from .grid import show_bytes, show_change, show_interval

# A stored reason gives a bound on the change. The row's own numbers say more, so they replace it.
_BOUNDS = (
    r"at least \S+ (?:slower|as fast)|not \S+% slower|\S+x (?:slower|faster) (?=by the median)"
)
_BOUND = re.compile(rf"(?:^|[,:] |(?<=; )|its time is )(?:{_BOUNDS})")
_PAIRS = re.compile(r" ?\((\d+ process pairs)\)")
_ROUTINE = re.compile(
    r"the threshold is \S+%|\d+ process pairs|it is not in the (earlier|later) results"
)
_UNSTABLE = re.compile(r"unstable: [^;]*; stop other work[^;]*")
_MINOR = "too small a part of the model to fail the gate"


def verdict_word(row: Row) -> str:
    """Capitals mark what fails a gate."""
    if _is_excused(row):
        return f"{row.verdict} (minor)"
    return row.verdict.upper() if row.verdict in ("failed", "slower") else row.verdict


def explanation(row: Row) -> str:
    """The measured change with its interval, and then the rest of the reason."""
    change = show_change(row.ratio) if row.ratio else ""
    if change and row.low and row.high:
        change += f" ({show_interval(row.low, row.high)})"
    parts = [change, *_clauses(row), _MINOR if _is_excused(row) else ""]
    if row.is_memory_regression:  # Its time may be the same, so that comes second.
        memory = next((it for it in parts if "peak memory" in it), memory_change(row))
        parts = [
            memory,
            change and f"its time: {change}",
            *(it for it in parts[1:] if it != memory),
        ]
    return "; ".join(dict.fromkeys(filter(None, parts)))  # Both sides may give the same remedy.


def remarks(row: Row) -> str:
    """What the reason says beyond the verdict and the numbers. Most rows have nothing."""
    text = "; ".join(clause for clause in _clauses(row) if not _ROUTINE.fullmatch(clause))
    return "; ".join(dict.fromkeys(_UNSTABLE.sub("unstable", text).split("; ")))


def memory_change(row: Row) -> str:
    before, after = row.before_peak_bytes, row.after_peak_bytes
    if before is None or after is None:
        return "its peak memory grew"
    return f"its peak memory grew from {show_bytes(before)} to {show_bytes(after)}"


def why(row: Row) -> str:
    """The causes of a slowdown, as in "Why: ...". It is empty if none were looked for."""
    sentences = [cause.text.strip().removesuffix(".") for cause in row.why if cause.text.strip()]
    return f"Why: {'. '.join(sentences)}." if sentences else ""


def notes_of(row: Row) -> list[Note]:
    """What goes under a table. A row that is fine has a note only if there is more to say."""
    if row.verdict not in ("failed", "slower", "inconclusive") and not row.why:
        return [Note(text)] if (text := remarks(row)) else []
    if row.is_minor and row.verdict == "inconclusive":
        return [Note(_MINOR)]
    command = row.command if row.verdict == "slower" else None
    more = filter(None, [why(row), "To gate it alone:" if command else ""])
    return [Note(explanation(row), tuple(more), command or "")]


def _is_excused(row: Row) -> bool:
    return row.is_minor and row.verdict in ("slower", "inconclusive")


def _clauses(row: Row) -> list[str]:
    if not row.ratio:
        return [row.reason]
    text = _PAIRS.sub(r"; \1", _BOUND.sub("", row.reason))
    return list(filter(None, text.split("; ")))
