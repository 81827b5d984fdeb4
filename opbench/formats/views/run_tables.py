"""A run's report, as a person reads it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.stability import remedy_for_noise
from ...report.metrics import METRICS
from ...report.model import FAILURES, Report, Result
from ...report.recorded import ModelCalls, is_call, recordings_in, total_us
from ...report.rows import by_case
from ...report.speedups import Speedup, speedups_in
from .blocks import Block, Column, Line, Note, Table, case_tables
from .calls import CALL_COLUMNS, CALL_KEYS, call_lines, coverage
from .grid import counted, show_change, show_number, show_time, valued
from .groups import ABSENT, by_operator
from .summary import metric_cell, remarks_on

_BASELINE = valued("baseline", 1)
_MOST_UNSTABLE_NOTES = 3
_METRICS = [metric for metric in METRICS if metric.heading]
_METRIC_COLUMNS = [Column(str(metric.heading), True) for metric in _METRICS]
_TIME_COLUMNS = [Column("best", True), Column("median", True)]


def report_blocks(report: Report) -> list[Block]:
    speedups = [each for each in speedups_in(report) if each.heading]
    blocks: list[Block] = list(
        _case_tables([result for result in report.results if not is_call(result)], speedups)
    )
    for recording in recordings_in(report.results):
        blocks.append(_call_table(recording, speedups))
    return [*blocks, Note(tally(report.results))]


def tally(results: Sequence[Result]) -> str:
    outcomes = Counter(it.check if it.status == "ok" else _status(it) for it in results)
    words = {"passed": "passed the output check"}
    parts = [f"{count:,} {words.get(word, word)}" for word, count in outcomes.most_common()]
    return f"{counted(len(results), 'result')}: {', '.join(parts)}." if parts else "No results."


def _case_tables(results: list[Result], speedups: list[Speedup]) -> Iterator[Table]:
    cases = by_case(results)
    fastest = _fastest(results)

    def lines_of(case: list[Result]) -> Iterator[Line]:
        for result in case:
            cells = [result.variant, *_times(result), *_figures(result, speedups)]
            marked = 1 if id(result) in fastest else None
            yield Line(
                cells, _notes(result), min(map(_rank, case)), marked, result.variant, item=result
            )

    groups = by_operator(
        (result for case in cases for result in case),
        lambda it: f"group {it.group}" if it.group else it.operator,
    )
    columns = [Column("variant"), *_TIME_COLUMNS, *_figure_columns(speedups)]
    for table in case_tables(groups, columns, lines_of):
        yield _tidied(table)


def _call_table(recording: ModelCalls, speedups: list[Speedup]) -> Table:
    line_of, lines = call_lines(recording.calls), []
    for call in recording.calls:
        line, share = line_of(call), recording.share_of(total := total_us(call))
        cells = [*line.cells, *_times(call), show_time(total)]
        cells += [show_number(share, ".1%"), *_figures(call, speedups)]
        lines.append(line._replace(cells=cells, notes=_notes(call), rank=_rank(call)))
    best, median = _TIME_COLUMNS
    totals = [Column("in all", True), Column("of model", True)]
    figures = [column._replace(is_spare=True) for column in _figure_columns(speedups)]
    columns = [*CALL_COLUMNS, best, median._replace(is_spare=True), *totals, *figures]
    title = "Recorded calls, by count times best time"
    return _tidied(Table(title, columns, lines, CALL_KEYS, coverage(recording)))


def _tidied(table: Table) -> Table:
    """The reference is not meant to be fast, so its column is spare beside torch's."""
    table = _with_one_note_on_noise(table.without_empty_columns(("", ABSENT, _BASELINE)))
    if Column("vs torch", True) not in table.columns:
        return table
    columns = [it._replace(is_spare=it == Column("vs reference", True)) for it in table.columns]
    return replace(table, columns=columns)


def _with_one_note_on_noise(table: Table) -> Table:
    """On a busy machine, most rows would have a note that differs only in one figure."""
    common = {
        Note(warning.text): Note(f"its times are unstable; {remedy_for_noise(line.item)}")
        for line in table.lines
        if isinstance(line.item, Result)
        for warning in line.item.warnings
        if warning.kind == "unstable"
    }
    if len(common) <= _MOST_UNSTABLE_NOTES:
        return table
    lines = [it._replace(notes=[common.get(own, own) for own in it.notes]) for it in table.lines]
    return replace(table, lines=lines)


def _fastest(results: list[Result]) -> set[int]:
    """The ids of the results that beat a rival: another variant, or another test of their group."""
    rivals: dict[object, list[Result]] = {}
    for result in results:
        if result.status == "ok" and not result.may_be_wrong:
            key = (result.group, result.threads) if result.group else result.case_key
            rivals.setdefault(key, []).append(result)
    bests = [(own, min(it.best_us or 0 for it in own)) for own in rivals.values() if len(own) > 1]
    return {id(result) for own, best in bests for result in own if result.best_us == best}


def _times(result: Result) -> list[str]:
    if result.status != "ok":
        return [_status(result), ABSENT]
    return [show_time(result.best_us), show_time(result.median_us)]


def _status(result: Result) -> str:
    return result.status.upper() if result.status in FAILURES else result.status


def _figure_columns(speedups: list[Speedup]) -> list[Column]:
    return [*(Column(str(each.heading), True) for each in speedups), *_METRIC_COLUMNS]


def _figures(result: Result, speedups: list[Speedup]) -> list[str]:
    changes = [
        _BASELINE if each.baseline_of(result) is result else show_change(each.ratio_of(result))
        for each in speedups
    ]
    return [*changes, *(metric_cell(metric, result) for metric in _METRICS)]


def _notes(result: Result) -> list[Note]:
    return list(map(Note, remarks_on(result)))


def _rank(result: Result) -> int:
    return 0 if result.status in FAILURES else 1 if result.warnings else 2
