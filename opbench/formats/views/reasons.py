"""What to say about one row of a comparison: its change, its reason and its causes."""

from collections.abc import Iterable
from typing import Any

from ...report.comparison import Judgement, Remark, Row, remark
from .blocks import Note
from .grid import show_added, show_bytes, show_change, show_interval, show_time, valued

_WORDS = {
    "text": "{text}",
    "routine": "{text}",
    "unstable": "{text}",
    "regression": "{text}",
    "slower": "at least {least:.1%} slower; the threshold is {threshold}",
    "faster": "at least {least:.2f}x as fast",
    "same": "not {threshold} slower",
    "includes_threshold": "the interval includes {threshold} slower",
    "probably_slower": "probably over {threshold} slower, but that is not yet beyond chance",
    "too_noisy": "too noisy to rule out {threshold} slower",
    "by_mean": "in the mean over all calls",
    "typical": "the typical call is at {ratio:.3f}",
    "pairs": "{count} process pairs",
    "by_median": "{change} by the median",
    "one_number": "one number a case, so the verdict rests on the {threshold} threshold alone",
    "zero": "a time of zero has no ratio",
    "one_process": "an interval needs times from two processes on each side",
    "not_comparable": "not comparable, as {text}",
    "namesakes": "several benchmarks have this name, and the other tool's file does not say which",
    "not_reached": "the gate did not get to judge it",
    "absent": "it is not in the {side} results",
    "status": "{status}: {text}",
    "status_as_before": "{status}: {text} (it was {earlier} before too)",
    "failed_before": "it failed before: {text}",
    "untimed_before": "it had no time before: {text}",
    "inputs_differ": "the inputs differ: {text}",
    "output_differs": (
        "its output differs from base's (--allow-different-output accepts that): {text}"
    ),
    "output_may_differ": "its output differs from base's",
    "no_longer_checked": "its output is no longer checked",
    "ran": "{fact} {before} became {after}",
    "count": "its count in the model went from {before:,} to {after:,}",
    "calls": "it calls {operator} {after:,} times, not {before:,} ({added})",
    "compile_cause": "{text}",
    "modes": "the modes are {before} and {after}, as far as the files say",
    "small_calls": "small calls together add {share:.0%} to the model",
    "small_steps": "in small steps since {commit:.12}",
}
# Beside a row's own ratio and interval, a bound on them says nothing more.
_BESIDE_THE_NUMBERS = _WORDS | {
    "slower": "the threshold is {threshold}",
    "faster": "",
    "same": "",
    "by_median": "by the median",
}
_ROUTINE = {"routine", "slower", "pairs", "absent"}
_HEADINGS = {"memory_growth": "memory kept by each call"}
_MOVES = {"slower": " (GREW)", "faster": " (shrank)", "inconclusive": " (inconclusive)"}
_MINOR = "too small a part of the model to fail the gate"


def fill_in(rows: Iterable[Row]) -> None:
    """Gives each row its `reason`, once nothing more will be added to it."""
    for row in rows:
        own = [_worded(each, _WORDS) for each in row.remarks if each.kind != "regression"]
        if regressions := _regressions(row):
            own[:1] = [f"its time is {text}" for text in own[:1]]
        row.reason = "; ".join([*regressions, *own])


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
    if (regressions := _regressions(row)) and change:  # Its time may be the same.
        change = f"its time: {change}"
    clauses = map(_worded, _remarks_of(row))
    return _joined([*regressions, change, *clauses, _MINOR if _is_excused(row) else ""])


def remarks(row: Row) -> str:
    """What there is to say beyond the verdict and the numbers. Most rows have nothing."""
    unusual = (each for each in _remarks_of(row) if each.kind not in _ROUTINE)
    clauses = ("unstable" if each.kind == "unstable" else _worded(each) for each in unusual)
    return _joined([*_regressions(row), *clauses])


def worded(some: Iterable[Remark]) -> str:
    return _joined(map(_worded, some))


def is_unremarkable(row: Row) -> bool:
    return not any(_worded(it) for it in _remarks_of(row) if it.kind not in {*_ROUTINE, "unstable"})


def heading_of(metric: str) -> str:
    return _HEADINGS.get(metric, metric.replace("_", " "))


def show_amount(amount: float | None, unit: str) -> str:
    if amount is None:
        return "unknown"
    if unit == "bytes":
        return show_bytes(round(amount))
    if unit in ("us", "seconds"):
        return show_time(amount * (1 if unit == "us" else 1e6))
    return f"{amount:,.6g}" + ("" if unit == "count" else f" {unit}")


def amounts(row: Row) -> dict[str, str]:
    """Both figures of each metric but time, and its own verdict unless that is "same"."""
    found = {}
    for it in row.judgements[1:]:
        if it.before or it.after or it.verdict != "same":
            text = f"{show_amount(it.before, it.unit)} -> {show_amount(it.after, it.unit)}"
            added = None if it.before is None or it.after is None else it.after - it.before
            found[it.metric] = valued(text + _MOVES.get(it.verdict, ""), added)
    return found


def named_amounts(row: Row) -> str:
    return "; ".join(f"{heading_of(metric)} {text}" for metric, text in amounts(row).items())


def growth(judgement: Judgement) -> str:
    amounts = (judgement.before or 0, judgement.after or 0)
    before, after = (show_amount(each, judgement.unit) for each in amounts)
    if judgement.unit == "bytes" and min(amounts) >= 100_000:
        before, after = (f"{each / 2**20:,.2f} MiB" for each in amounts)
    text = f"{heading_of(judgement.metric)} grew from {before} to {after}"
    if amounts[1] <= amounts[0]:  # One that is new has taken the place of another.
        text = f"it has new {heading_of(judgement.metric)}"
    if judgement.low and judgement.high:
        text += f" ({show_interval(judgement.low, judgement.high)})"
    return text + (
        f", and {_share(judgement.threshold)} more is allowed" if judgement.threshold else ""
    )


def why(row: Row) -> str:
    """The causes of a slowdown, as in "Why: ...". Empty if none were looked for."""
    sentences = [cause.text.strip().removesuffix(".") for cause in row.why if cause.text.strip()]
    return f"Why: {'. '.join(sentences)}." if sentences else ""


def notes_of(row: Row) -> list[Note]:
    """What goes under a table. A row that is fine has a note only if there is more to say."""
    if row.verdict not in ("failed", "slower", "inconclusive") and not row.why:
        return [Note(text)] if (text := remarks(row)) else []
    if row.is_minor and row.verdict == "inconclusive":
        return [Note(_MINOR)]
    if row.same_cause_as:
        return [Note(why(row))]  # All the rows of one finding then share one note.
    command = row.command if row.verdict == "slower" else None
    more = filter(None, [why(row), "To gate it alone:" if command else ""])
    return [Note(explanation(row), tuple(more), command or "")]


def _is_excused(row: Row) -> bool:
    return row.is_minor and row.verdict in ("slower", "inconclusive")


def _regressions(row: Row) -> list[str]:
    """An old file has them in words already."""
    stored = [each.facts["text"] for each in row.remarks if each.kind == "regression"]
    return stored or list(map(growth, row.regressions))


def _remarks_of(row: Row) -> list[Remark]:
    own = [each for each in row.remarks if each.kind != "regression"]
    return own if row.remarks else [remark("text", text=row.reason)]


def _worded(each: Remark, words: dict[str, str] = _BESIDE_THE_NUMBERS) -> str:
    facts: dict[str, Any] = dict(each.facts)
    try:
        if each.kind == "compiled":
            return _compiled(**facts)
        facts["threshold"] = _share(facts.get("threshold", 0))
        facts["change"] = show_change(facts.get("ratio"))
        facts["added"] = show_added(facts.get("us"))
        return words[each.kind].format(**facts)
    except (KeyError, TypeError, ValueError):  # A later release, or an editor, wrote it.
        return " ".join(map(str, [each.kind, *each.facts.values()]))


def _compiled(seconds: list[float | None], **counts: list[int | None]) -> str:
    parts = []
    for name, pair in counts.items():
        before, after = (show_amount(each, "count") for each in pair)
        noun = name.removesuffix("s") if pair[0] == 1 else name
        parts.append(f"{before} {noun}" + ("" if before == after else f" became {after}"))
    times = " -> ".join(show_amount(each, "seconds") for each in seconds)
    return ", ".join(parts) + (f", compiled once in {times}" if all(seconds) else "")


def _share(threshold: float) -> str:
    return f"{threshold * 100:g}%"


def _joined(clauses: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, clauses)))
