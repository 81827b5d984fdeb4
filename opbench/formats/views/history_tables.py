"""A history, as a person reads it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...report.history import History, Trend
from . import trends
from .blocks import Block, Column, Fold, Line, Note, Table, case_tables, ranked
from .grid import counted, show_bytes, show_number, show_time
from .groups import by_operator

_MOST_UNCHANGED = 30
_RANK_OF_LATER_FINDINGS, _RANK_OF_UNCHANGED = 3, 4
_COLUMNS = [
    *map(Column, ("variant", "trend")),
    *(Column(heading, True) for heading in ("nights", "first", "last")),
    Column("peak memory", True, is_spare=True),
    Column("latest change"),
]


def history_tables(history: History) -> list[Block]:
    """One operator's trends are never folded, so that --operators can show any of them."""
    unchanged = [trend for trend in history.trends if not _is_notable(trend)]
    has_one_operator = len({trend.operator for trend in history.trends}) == 1
    if has_one_operator or len(unchanged) <= _MOST_UNCHANGED:
        return list(_tables(history.trends, lambda _: True))
    label = f"{counted(len(unchanged), 'trend')} without a change"
    note = Note(f"Not shown: {label}. `--operators NAME` shows all of one operator's.")
    folded = list(_tables(history.trends, lambda trend: not _is_notable(trend)))
    return [*_tables(history.trends, _is_notable), Fold(label, folded, [note])]


def finding_notes(history: History) -> list[Note]:
    return ranked(map(Note, trends.findings(history)), _RANK_OF_LATER_FINDINGS)


def _is_notable(trend: Trend) -> bool:
    return bool(trend.failure or trend.all_changes)


def _tables(every: Sequence[Trend], is_wanted: Callable[[Trend], bool]) -> Iterator[Table]:
    for machine in dict.fromkeys(trend.machine for trend in every):
        groups = by_operator(trend for trend in every if trend.machine == machine)
        for table in case_tables(groups, _COLUMNS, lambda case: map(_line, case), is_wanted):
            title = f"{table.title or 'Cases'}, on {machine}"
            yield replace(table, title=title).without_empty_columns()


def _line(trend: Trend) -> Line:
    ends = [show_time(trend.us[index] if trend.us else None) for index in (0, -1)]
    latest = trends.amount(trend, trend.all_changes[-1]) if trend.all_changes else ""
    cells = [trend.variant, trends.sparkline(trend.us), show_number(len(trend.us)), *ends]
    peak = trend.peak_bytes[-1] if trend.peak_bytes else None
    cells.append("" if peak is None else show_bytes(peak))
    ranks = (1 if change.ratio > 1 else 2 for change in trend.all_changes)
    rank = 0 if trend.failure else min(ranks, default=_RANK_OF_UNCHANGED)
    return Line([*cells, "FAILING" if trend.failure else latest], rank=rank, item=trend)
