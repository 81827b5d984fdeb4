"""A comparison, as a person reads it."""

from collections import Counter
from collections.abc import Callable, Sequence

from ...report.comparison import VERDICTS, Comparison, Row, worst_first
from ...report.recorded import added_us, is_call
from ...report.rows import further_metrics
from . import reasons, verdicts
from .blocks import Block, Column, Fold, Line, Note, Table, case_tables, ranked
from .calls import CALL_COLUMNS, CALL_KEYS, call_lines
from .grid import counted, show_added, show_change, show_interval, show_time
from .groups import ABSENT, by_operator, short_names

MOST_UNCHANGED = 10  # A longer list of them is folded into a count.
_RANK_OF_LATER_NOTES, _RANK_OF_UNCHANGED = 1, 2
_COLUMNS = [
    *(Column(heading, True) for heading in ("before", "after", "change")),
    Column("interval", True, is_spare=True),
]
_CALL_TITLES = {"new": "Calls that came", "missing": "Calls that went"}


def comparison_blocks(comparison: Comparison, most_unchanged: int = MOST_UNCHANGED) -> list[Block]:
    """Everything but the headline, which each format puts where the eye finds it."""
    rows = worst_first(comparison.rows)
    judged = [row for row in rows if not row.is_whole_model]
    folded = _unchanged(judged, most_unchanged)
    trifles = [row for row in judged if row.is_minor and row.verdict == "inconclusive"]
    trifles = trifles if len(trifles) > MOST_UNCHANGED else []
    ids = set(map(id, folded + trifles))
    blocks: list[Block] = [*map(Note, verdicts.interpreters(comparison)), *model_notes(rows)]
    blocks += _tables(judged, lambda row: id(row) not in ids)
    if trifles:
        note = Note(
            f"Not shown: {len(trifles):,} undecided calls, each too small to fail the gate."
        )
        blocks.append(Fold(f"{len(trifles):,} minor", _tables_of(trifles, judged), [note]))
    if folded:
        blocks.append(Fold(f"{len(folded):,} same", _tables_of(folded, judged), _counts(folded)))
    # Why it cannot pass is ranked apart, so that no number of other notes can crowd that out.
    later = (map(Note, verdicts.circumstances(comparison)), verdicts.obstacles(comparison))
    return [*blocks, *(note for notes in later for note in ranked(notes, _RANK_OF_LATER_NOTES))]


def model_notes(rows: Sequence[Row]) -> list[Note]:
    """The verdict on the whole model, which comes before those on its calls."""
    models = [row for row in rows if row.is_whole_model]
    name_of, notes = short_names(models), []
    for row in models:
        times = f"{show_time(row.before_us)} -> {show_time(row.after_us)}"
        change = f", {show_change(row.ratio)} ({times})" if row.ratio else ""
        name = f" {name_of(row)}" if len(models) > 1 else ""
        text = f"The whole model{name}: {reasons.verdict_word(row)}{change}"
        own = next(iter(reasons.notes_of(row)), Note(""))
        more = filter(None, [reasons.named_amounts(row), own.text, *own.more])
        notes.append(Note(text, tuple(more), own.command))
    return notes


def model_tables(rows: Sequence[Row]) -> list[Table]:
    """For a page, where every verdict that is counted has a row to open."""
    return _tables([row for row in rows if row.is_whole_model], lambda _: True)


def _tables(rows: Sequence[Row], is_wanted: Callable[[Row], bool]) -> list[Table]:
    groups = by_operator(row for row in rows if not is_call(row))
    metrics = further_metrics(rows)
    columns = [Column("variant"), *_figure_columns(metrics), Column("verdict")]

    def line_of(row: Row) -> Line:
        cells = [row.variant, *_figures(row, metrics), reasons.verdict_word(row)]
        details = reasons.named_amounts(row)
        return Line(cells, reasons.notes_of(row), _rank(row), details=details, item=row)

    tables = [
        *_call_tables(list(filter(is_call, rows)), is_wanted),
        *case_tables(groups, columns, lambda case: map(line_of, case), is_wanted),
    ]
    return [table.without_empty_columns() for table in tables]


def _tables_of(chosen: Sequence[Row], rows: Sequence[Row]) -> list[Table]:
    ids = set(map(id, chosen))
    return _tables(rows, lambda row: id(row) in ids)


def _call_tables(calls: list[Row], is_wanted: Callable[[Row], bool]) -> list[Table]:
    line_of, metrics = call_lines(calls), further_metrics(calls)
    lines: dict[str, list[Line]] = {
        title: [] for title in ("Calls, by the time that they add", *_CALL_TITLES.values())
    }
    for row in sorted(filter(is_wanted, calls), key=_by_time_added):
        change = show_added(added_us(row))
        line, notes = line_of(row), reasons.notes_of(row)
        cells = [*line.cells, *_figures(row, metrics), change, reasons.verdict_word(row)]
        # A call that one side skipped or could not time has neither come nor gone.
        title = _CALL_TITLES.get(row.verdict) if row.has_remark("absent") else None
        details = "; ".join(filter(None, [line.details, reasons.named_amounts(row)]))
        line = line._replace(cells=cells, notes=notes, rank=_rank(row), details=details)
        lines[title or next(iter(lines))].append(line)
    figures = [it._replace(is_spare=it.heading != "change") for it in _figure_columns(metrics)]
    columns = [*CALL_COLUMNS, *figures, Column("adds", True), Column("verdict")]
    return [Table(title, columns, own, CALL_KEYS) for title, own in lines.items() if own]


def _by_time_added(row: Row) -> tuple[bool, float]:
    added = added_us(row) or 0
    return row.verdict != "failed", added if row.verdict == "missing" else -added


def _figure_columns(metrics: list[str]) -> list[Column]:
    return [*_COLUMNS, *(Column(reasons.heading_of(it), True, is_detail=True) for it in metrics)]


def _figures(row: Row, metrics: list[str]) -> list[str]:
    return [
        *map(show_time, (row.before_us, row.after_us)),
        show_change(row.ratio),
        show_interval(row.low, row.high),
        *(reasons.amounts(row).get(metric, ABSENT) for metric in metrics),
    ]


def _rank(row: Row) -> float:
    if row.verdict == "same":
        return _RANK_OF_UNCHANGED
    within = 0 if is_call(row) else 1 / (2 + (row.ratio or 0))  # Calls keep their order.
    return (VERDICTS.index(row.verdict) + within) / len(VERDICTS)


def _unchanged(rows: Sequence[Row], most_shown: int) -> list[Row]:
    """The rows to fold. One with a rare remark, such as a check that was lost, stays in view."""
    same = [row for row in rows if row.verdict == "same" and not row.why]
    same = [row for row in same if all(it.verdict == "same" for it in row.judgements[1:])]
    if len(same) <= most_shown:
        return []
    remarks = list(map(reasons.remarks, same))
    counts = Counter(remarks)
    return [
        row
        for row, remark in zip(same, remarks, strict=True)
        if reasons.is_unremarkable(row)
        or (counts[remark] > MOST_UNCHANGED and not row.has_remark("count"))
    ]


def _counts(folded: Sequence[Row]) -> list[Note]:
    ratios = [row.ratio for row in folded if row.ratio]
    span = f" ({show_interval(min(ratios), max(ratios))})" if ratios else ""
    remarks = Counter(filter(None, map(reasons.remarks, folded)))
    more = tuple(f"{count:,} of them: {remark}" for remark, count in remarks.most_common())
    text = f"Not shown: {counted(len(folded), 'result')} judged the same{span}."
    return [Note(f"{text} `--format csv` lists every result.", more)]
