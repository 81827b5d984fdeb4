"""Lays tables and sentences out in the terminal's width. Nothing is cut short."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from .views.blocks import Block, Column, Fold, Note, Table, with_footnotes
from .views.grid import one_line
from .wrapping import width_of, wrapped, wrapped_command

_GAP = "  "
_LEAST_WIDTH = 40
_NARROWEST_TEXT = 16
_LEGEND = "* marks the fastest."


def as_text(blocks: Iterable[Block]) -> str:
    """It fits 80 columns if there is no terminal, unless $COLUMNS gives another number."""
    width = max(shutil.get_terminal_size().columns, _LEAST_WIDTH)
    shown = [it for block in blocks for it in (block.notes if isinstance(block, Fold) else [block])]
    tables = [(place, it) for place, it in enumerate(shown) if isinstance(it, Table)]
    if any(line.fastest is not None for _, table in tables for line in table.lines):
        shown.insert(tables[-1][0] + 1, Note(_LEGEND))
    paragraphs: list[list[str]] = []
    for _, run in groupby(shown, type):
        own = list(run)
        paragraphs += [_table(it, width) for it in own if isinstance(it, Table)]
        paragraphs += [[line for it in own if isinstance(it, Note) for line in _note(it, width)]]
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in paragraphs if lines)


def _note(note: Note, width: int, indent: str = "") -> list[str]:
    inner = indent + ("    " if indent else "  ")
    lines = wrapped(note.text, width, indent, inner)
    for sentence in note.more:
        lines += wrapped(sentence, width, inner, inner + "  ")
    return lines + (wrapped_command(note.command, width, inner + "  ") if note.command else [])


def _table(table: Table, width: int) -> list[str]:
    table, notes = with_footnotes(table)
    lines = wrapped(table.title, width, later="  ") if table.title else []
    for place, (part, widths) in enumerate(_fitted(_as_printed(table), width)):
        lines += [*([""] if place else []), *_grid(part, widths, width)]
    lines += [line for note in notes for line in _note(note, width, "  ")]
    return lines + (wrapped(table.footer, width) if table.footer else [])


def _as_printed(table: Table) -> Table:
    lines = [
        line._replace(
            cells=[
                one_line(f"* {cell}" if index == line.fastest else cell)
                for index, cell in enumerate(line.cells)
            ],
            case=line.case if table.keys else "",
        )
        for line in table.lines
    ]
    columns = [column._replace(heading=one_line(column.heading)) for column in table.columns]
    return replace(table, columns=columns, lines=lines)


def _fitted(table: Table, width: int) -> list[tuple[Table, list[int]]]:
    """The first layout that fits, with its columns' widths. The last resort has several parts."""
    for layout in _layouts(table):
        flat, kept = _widths(layout, wraps_headings=False), list(range(len(layout.columns)))
        spare = [place for place in kept if layout.columns[place].is_spare]
        while spare and _span([flat[place] for place in kept]) > width:
            kept.remove(spare.pop())
        lean = layout.only(kept)
        for widths in ([flat[place] for place in kept], _widths(lean, wraps_headings=True)):
            if _span(widths) <= width:
                return [(lean, widths)]
    parts = [lean.only(places) for places in _split(lean, width)]
    return [(part, _narrowed(part, width)) for part in parts]


def _layouts(table: Table) -> Iterator[Table]:
    """If not all columns fit, details go under their row, or a case's parameters above its rows."""
    if any(column.is_detail for column in table.columns):
        # Details move before any figure is left out.
        yield replace(table, columns=[it._replace(is_spare=False) for it in table.columns])
        rest = table.only([place for place, it in enumerate(table.columns) if not it.is_detail])
        yield replace(rest, keys=0, lines=[line._replace(case="") for line in rest.lines])
        return
    yield table
    if 0 < table.keys < len(table.columns):
        rest = table.only(range(table.keys, len(table.columns)))
        columns = [Column(""), *rest.columns]  # The empty column indents the rows.
        lines = [line._replace(cells=["", *line.cells]) for line in rest.lines]
        yield replace(rest, columns=columns, lines=lines)


def _widths(table: Table, wraps_headings: bool) -> list[int]:
    widths = []
    for index, column in enumerate(table.columns):
        heading = column.heading.split() if wraps_headings else [column.heading]
        texts = [*heading, *(line.cells[index] for line in table.lines)]
        widths.append(max(map(width_of, texts), default=0))
    return widths


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _place_of_names(table: Table) -> int:
    return 0 if table.columns[0].heading or len(table.columns) == 1 else 1


def _narrowed(table: Table, width: int) -> list[int]:
    """Takes from the widest texts until the table fits, or they are as narrow as they get.

    The names give way first and furthest, since one that is too long gets a line of its own.
    """
    widths = [min(each, 10 * _LEAST_WIDTH) for each in _widths(table, wraps_headings=True)]
    names = _place_of_names(table)
    least = min(widths[names], width_of(table.columns[names].heading), _NARROWEST_TEXT)
    widths[names] = max(widths[names] - max(_span(widths) - width, 0), least)
    while _span(widths) > width:
        widest = max(range(len(widths)), key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_TEXT:
            break
        widths[widest] -= 1
    return widths


def _split(table: Table, width: int) -> list[list[int]]:
    """The places of the columns of each part. All have the names, and the numbers of notes."""
    widths, places = _narrowed(table, 0), list(range(len(table.columns)))
    left = places[: _place_of_names(table) + 1]
    right = [] if table.columns[-1].heading else places[-1:]
    parts: list[list[int]] = [[]]
    for place in places[len(left) : len(places) - len(right)]:
        if parts[-1] and _span([widths[it] for it in (*left, *parts[-1], place, *right)]) > width:
            parts.append([])
        parts[-1].append(place)
    return [[*left, *part, *right] for part in parts]


def _grid(table: Table, widths: list[int], width: int) -> list[str]:
    def joined(stacks: Sequence[Sequence[str]]) -> list[str]:
        return [
            _GAP.join(map(_padded, cells, widths, table.columns)).rstrip()
            for cells in zip_longest(*stacks, fillvalue="")
        ]

    headings = map(wrapped, (column.heading for column in table.columns), widths)
    lines = joined([heading[::-1] for heading in headings])[::-1]
    lines.append("-" * _span(widths))
    first, case = _place_of_names(table), None
    for line in table.lines:
        cells = list(line.cells)
        if line.case == case:
            cells[: table.keys] = [""] * table.keys
        elif line.case and not table.keys:
            lines += wrapped(line.case, width, later="    ")
        case = line.case
        if width_of(cells[first]) > widths[first]:  # A long name is easier to read in one piece.
            lines += wrapped(cells[first], width, _GAP * first, _GAP * first + "    ")
            cells[first] = ""
        lines += joined(list(map(wrapped, cells, widths)))
        if line.details and not any(column.is_detail for column in table.columns):
            lines += wrapped(line.details, width, "    ", "      ")
    return lines


def _padded(cell: str, width: int, column: Column) -> str:
    padding = " " * (width - width_of(cell))
    return padding + cell if column.is_numeric else cell + padding
