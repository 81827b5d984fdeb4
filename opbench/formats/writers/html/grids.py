"""Turns the tables that every format shares into tables whose rows can be filtered and opened."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...views import blocks
from .parts import Line, Sheet

# Given the result, row or trend that a line shows, it returns all of the line but its cells.
Describer = Callable[[Any], Line]

_LONGEST_IN_A_COLUMN = 40


def tables_in(shown: Iterable[blocks.Block], describe: Describer) -> Iterator[Sheet]:
    for block in shown:
        if isinstance(block, blocks.Table):
            yield _table(block, describe, is_folded=False)
        elif isinstance(block, blocks.Fold):
            yield from (_table(each, describe, is_folded=True) for each in block.tables)


def _table(table: blocks.Table, describe: Describer, is_folded: bool) -> Sheet:
    headings = [column.heading for column in table.columns]
    cases: dict[str, int] = {}
    lines = [
        replace(
            describe(line.item),
            cells=list(line.cells),
            case=cases.setdefault(line.case, len(cases) + 1),
            fastest=line.fastest,
            is_folded=is_folded,
        )
        for line in table.lines
    ]
    has_variants = headings[table.keys :][:1] == ["variant"]
    title = table.lead or table.title
    shared = table.title.removeprefix(title).lstrip(":, ")
    return _with_remarks_placed(
        Sheet(
            headings,
            lines,
            numeric=[index for index, column in enumerate(table.columns) if column.is_numeric],
            names=range(table.keys + has_variants),
            keys=table.keys,
            title=title,
            shared=shared,
            footer=table.footer,
        )
    )


def _with_remarks_placed(table: Sheet) -> Sheet:
    """A routine remark of every row goes under the table, and short remarks get a column."""
    is_routine = len(table.rows) > 1 and not any(line.tone for line in table.rows)
    first = table.rows[0].remarks if is_routine else ()
    common = [text for text in first if all(text in line.remarks for line in table.rows)]
    lines = []
    for line in table.rows:
        own = [text for text in line.remarks if text not in common]
        brief = "; ".join(text for text in own if len(text) <= _LONGEST_IN_A_COLUMN)
        long = [text for text in own if len(text) > _LONGEST_IN_A_COLUMN]
        lines.append(replace(line, cells=[*line.cells, brief], remarks=long))
    if any(line.cells[-1] for line in lines):
        table = replace(table, headings=[*table.headings, "notes"])
    else:
        lines = [replace(line, cells=line.cells[:-1]) for line in lines]
    return replace(table, rows=lines, common="; ".join(common))
