"""Causes that show only across the rows of a comparison. One cause is one finding."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from ...report.comparison import Cause, Row, remark
from ...report.recorded import added_us, is_call

_MOST_COUNTS_NAMED = 3
_LEAST_OPERATORS = 4
_MOST_FIXED_US = 10
_SPREAD = 3  # A fixed cost is within this factor of the median.
_LEAST_SHARE_SLOWER = 0.6
_MARGIN = 1.15  # An interpreter explains a slowdown of up to this much more than its own.


def note_changed_counts(rows: Sequence[Row]) -> None:
    """Tells each whole model which operators it calls more or less often, slower or not."""
    for model in (row for row in rows if row.is_whole_model and row.ratio):
        own = [row for row in rows if row.threads == model.threads]
        if sum(row.is_whole_model for row in own) > 1:
            continue
        before, after, added = Counter[str](), Counter[str](), defaultdict[str, float](float)
        for row in filter(is_call, own):
            is_gone = row.verdict == "missing" and row.has_remark("absent")
            before[row.operator] += row.before_count or 0
            after[row.operator] += 0 if is_gone else row.count or 0
            added[row.operator] += added_us(row) or 0
        changed = sorted((it for it in added if before[it] != after[it]), key=lambda it: -added[it])
        kept = [name for name in changed if before[name] and after[name]]  # Others have a table.
        for name in kept[:_MOST_COUNTS_NAMED]:
            facts = {"before": before[name], "after": after[name], "us": added[name]}
            model.remarks.append(remark("calls", operator=name, **facts))
        is_unknown = not model.why or model.why[0].kind == "unknown"
        is_slower = model.verdict == "slower"
        if is_slower and is_unknown and changed and added[name := changed[0]] > _gain(model) / 4:
            text = f"Head makes {after[name]:,} calls of {name} (base makes {before[name]:,})."
            model.why = [Cause(kind="operators", text=text), *model.why]


def with_a_fixed_cost(rows: Sequence[Row]) -> list[Row]:
    """The slower rows that gain about the same small time, if most that could show it do."""
    timed = [row for row in rows if row.ratio and not row.is_whole_model and not row.regressions]
    slower = [it for it in timed if it.verdict == "slower" and _gain(it) < _MOST_FIXED_US]
    usual = statistics.median(map(_gain, slower)) if slower else 0
    alike = [row for row in slower if usual / _SPREAD <= _gain(row) <= usual * _SPREAD]
    could_show = [it for it in timed if usual > 2 * (it.threshold or 0) * (it.before_us or 0)]
    do_show = [row for row in could_show if _gain(row) >= usual / _SPREAD]
    is_general = len(do_show) >= _LEAST_SHARE_SLOWER * len(could_show)
    is_many = len({row.operator for row in alike}) >= _LEAST_OPERATORS
    return sorted(alike, key=_weight, reverse=True) if is_many and is_general else []


def join_findings(rows: Sequence[Row], interpreter_ratio: float | None) -> None:
    """The row that adds most time stands for the others of its finding."""
    ratio = interpreter_ratio or 1
    text = f"Head's interpreter runs plain Python {ratio:.2f}x slower than base's."
    interpreter = Cause(kind="interpreter", text=text)
    for row in (it for it in rows if ratio > 1 and it.why and it.why[0].kind == "python"):
        if (row.ratio or 1) < _MARGIN * ratio:
            row.why = [interpreter, *row.why[1:]]
    groups: defaultdict[object, list[Row]] = defaultdict(list)
    if fixed := with_a_fixed_cost(rows):
        cost = f"{statistics.median(map(_gain, fixed)):.2g} us"
        text = f"A fixed cost of about {cost} is added to each of {len(fixed):,} different calls"
        shared = f"{text}, so it lies in what they share, such as torch's dispatcher."
        causes = [Cause(kind="implementation", text=shared), *fixed[0].why[:1]]
        if ratio > 1:
            causes = [Cause(kind="interpreter", text=f"{text}. {interpreter.text}")]
        fixed[0].why, groups["fixed"] = [it for it in causes if it.kind != "unknown"], fixed
    taken = set(map(id, fixed))
    for row in sorted(rows, key=_weight, reverse=True):
        is_free = row.why and id(row) not in taken and not row.regressions
        if is_free and is_call(row):
            groups[row.operator, row.variant, row.direction, row.why[0].kind].append(row)
    for first, *others in groups.values():
        for row in others:
            row.why, row.same_cause_as = first.why, first.name


def _gain(row: Row) -> float:
    return (row.after_us or 0) - (row.before_us or 0)


def _weight(row: Row) -> tuple[bool, float]:
    return not row.is_minor, (row.count or 1) * _gain(row)
