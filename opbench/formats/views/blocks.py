"""What a person is shown: tables and sentences, which each format lays out in its own way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...report.model import Identified
from .groups import ABSENT, Group, Item

_LONGEST_SUBJECT = 24
_NOTES_AHEAD_OF_ROWS = 12


class Note(NamedTuple):
    """A sentence, on its own or under a table."""

    text: str
    more: tuple[str, ...] = ()  # Each of these starts a new line.
    command: str = ""  # It comes last, and can be pasted into a shell.
    rank: float = -1


class Column(NamedTuple):
    heading: str
    is_numeric: bool = False
    is_spare: bool = False  # It can be worked out or found elsewhere, so a narrow table omits it.
    is_detail: bool = False  # A narrow table puts it under each row.


class Line(NamedTuple):
    cells: Sequence[str]
    notes: Sequence[Note] = ()
    rank: float = 0  # When not all fit, those of the highest rank are the first to go.
    fastest: int | None = None  # This cell holds the best time of its case.
    subject: str = ""  # A note that all the lines of one subject have is given under that name.
    case: str = ""  # It says in one phrase what the key columns say.
    details: str = ""  # It says in one phrase what the columns of details say.
    item: Identified | None = None  # It is the result, row or trend that the line shows.


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    lines: Sequence[Line]
    keys: int = 0  # This many columns at the left say which case a line is of.
    footer: str = ""
    lead: str = ""  # The start of the title, where the rest gives parameters that all lines share.

    def only(self, kept: Sequence[int]) -> "Table":
        """The table with just the columns at these places."""
        places = {old: new for new, old in enumerate(kept)}
        lines = [
            line._replace(
                cells=[line.cells[index] for index in kept],
                fastest=None if line.fastest is None else places.get(line.fastest),
            )
            for line in self.lines
        ]
        keys = sum(index < self.keys for index in kept)
        return replace(self, columns=[self.columns[it] for it in kept], lines=lines, keys=keys)

    def without_empty_columns(self, empty: Sequence[str] = ("", ABSENT)) -> "Table":
        return self.only(
            [
                index
                for index in range(len(self.columns))
                if index == 0 or any(line.cells[index] not in empty for line in self.lines)
            ]
        )


class Fold(NamedTuple):
    """Tables of unchanged cases. A terminal shows only the notes that count them."""

    label: str
    tables: Sequence[Table]
    notes: Sequence[Note]


Block = Table | Fold | Note


def ranked(notes: Iterable[Note], later_rank: float) -> list[Note]:
    """The first few stay ahead of all rows when not everything fits."""
    return [
        note if index < _NOTES_AHEAD_OF_ROWS else note._replace(rank=later_rank)
        for index, note in enumerate(notes)
    ]


def plain_table(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], footer: str = ""
) -> Table:
    """Every column but the first holds numbers. If not all the rows fit, the first ones stay."""
    columns = [Column(heading, index > 0) for index, heading in enumerate(headings)]
    lines = [Line(row, rank=index) for index, row in enumerate(rows)]
    return Table(title, columns, lines, footer=footer)


def case_tables(
    groups: Sequence[Group[Item]],
    columns: Sequence[Column],
    lines_of: Callable[[list[Item]], Iterable[Line]],
    is_wanted: Callable[[Item], bool] = lambda _: True,
) -> list[Table]:
    """A table for each group, with a column for each parameter that varies in it.

    `lines_of` gives a case's cells for `columns`, of which the first is the variant. Operators that
    have only one row share a table. What varies is judged among all the items, wanted or not.
    """
    groups = [own for group in groups if (own := group.only(is_wanted)).cases]
    lone = [group for group in groups if not group.varying and len(group.items) == 1]
    tables = []
    for group in groups:
        if group.varying or len(group.items) > 1 or len(lone) == 1:
            keys = list(map(Column, group.varying))
            lines = [
                _keyed(line, group.values_of(case[0]), group.label_of(case[0]))
                for case in group.cases
                for line in lines_of(case)
            ]
            tables.append(
                Table(
                    group.title,
                    [*keys, *columns],
                    lines,
                    len(keys),
                    lead=group.lead if group.lead != group.title else "",
                )
            )
        elif group is lone[0]:
            lines = [
                _keyed(line, [each.title], each.title)
                for each in lone
                for line in lines_of(each.cases[0])
            ]
            tables.append(Table("", [Column("case"), *columns], lines, 1))
    return list(map(_with_one_variant_in_the_title, tables))


def _keyed(line: Line, keys: Sequence[str], case: str) -> Line:
    fastest = None if line.fastest is None else len(keys) + line.fastest
    return line._replace(cells=[*keys, *line.cells], case=case or "no parameters", fastest=fastest)


def _with_one_variant_in_the_title(table: Table) -> Table:
    variants = {line.cells[table.keys] for line in table.lines}
    if not table.keys or len(variants) > 1:
        return table
    rest = table.only([index for index in range(len(table.columns)) if index != table.keys])
    return replace(rest, title=f"{table.title or 'Cases'} [{variants.pop()}]")


def with_footnotes(table: Table) -> tuple[Table, list[Note]]:
    """Each note is given once. A last column has the numbers of those that need one."""
    holders: defaultdict[Note, list[Line]] = defaultdict(list)
    of_subject: defaultdict[str, int] = defaultdict(int)
    for line in table.lines:
        of_subject[line.subject] += 1
        for note in dict.fromkeys(line.notes):
            holders[note].append(line)
    named, numbered = [], []
    numbers: dict[Note, str] = {}
    for note, lines in holders.items():
        subjects = dict.fromkeys(line.subject for line in lines)
        is_nameable = all(0 < len(subject) <= _LONGEST_SUBJECT for subject in subjects)
        if len(lines) == len(table.lines):
            named.append(note)
        elif is_nameable and len(lines) == sum(of_subject[subject] for subject in subjects):
            named.append(note._replace(text=f"{', '.join(subjects)}: {note.text}"))
        else:
            numbers[note] = str(len(numbers) + 1)
            numbered.append(note._replace(text=f"[{numbers[note]}] {note.text}"))
    if not numbers:
        return table, named
    marks = (",".join(numbers[it] for it in line.notes if it in numbers) for line in table.lines)
    lines = [
        line._replace(cells=[*line.cells, f"[{mark}]" if mark else ""])
        for line, mark in zip(table.lines, marks, strict=True)
    ]
    return replace(table, columns=[*table.columns, Column("")], lines=lines), numbered + named
