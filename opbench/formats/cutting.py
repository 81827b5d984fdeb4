"""Keeps what matters most of a document that is too large for GitHub, and counts the rest."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .views.blocks import Block, Fold, Line, Note, Table
from .views.grid import counted

_CELL_BYTES = 600
_COMMAND_BYTES = 4_000
_LEAST_BYTES_OF_A_ROW = 8
_ELLIPSIS = " ... "


def size_of(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def shortened(text: str, most_bytes: int = _CELL_BYTES) -> str:
    """The middle goes, since names and errors tend to differ at their ends."""
    data = text.encode(errors="backslashreplace")
    if len(data) <= most_bytes:
        return data.decode()
    if (half := (most_bytes - len(_ELLIPSIS)) // 2) <= 0:
        return ""
    return _ELLIPSIS.join(end.decode(errors="ignore") for end in (data[:half], data[-half:]))


def cut_to_fit(
    blocks: Sequence[Block], write: Callable[[Sequence[Block]], str], most_bytes: int
) -> str:
    """Writes the blocks, or as many of their rows and notes as fit, in the order of rank."""
    if size_of(whole := write(blocks)) <= most_bytes:
        return whole
    blocks = list(map(_short, blocks))
    parts = sorted(_parts(blocks), key=lambda part: part.rank)

    def written(count: int) -> str:
        kept = _only(blocks, set(map(id, parts[:count])))
        return f"{write(kept)}\n{_tally(parts[count:])}"

    counts = range(1, min(len(parts), most_bytes // _LEAST_BYTES_OF_A_ROW) + 1)
    return written(bisect.bisect(counts, most_bytes, key=lambda it: size_of(written(it))))


def _parts(blocks: Sequence[Block]) -> Iterator[Line | Note]:
    for block in blocks:
        if isinstance(block, Fold):
            yield from _parts(block.tables)
        else:
            yield from block.lines if isinstance(block, Table) else [block]


def _only(blocks: Sequence[Block], ids: set[int]) -> list[Block]:
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Note):
            kept += [block] if id(block) in ids else []
        elif isinstance(block, Table):
            kept += _tables([block], ids)
        elif tables := _tables(block.tables, ids):
            kept.append(block._replace(tables=tables))
    # The tables trade places, so that the worst comes first.
    worst_first = iter(sorted((it for it in kept if isinstance(it, Table)), key=_least_rank))
    return [next(worst_first) if isinstance(it, Table) else it for it in kept]


def _tables(tables: Sequence[Table], ids: set[int]) -> list[Table]:
    lines = ([line for line in table.lines if id(line) in ids] for table in tables)
    return [
        replace(table, lines=sorted(own, key=lambda line: line.rank))
        for table, own in zip(tables, lines, strict=True)
        if own
    ]


def _least_rank(table: Table) -> float:
    return min(line.rank for line in table.lines)


def _short(block: Block) -> Block:
    if isinstance(block, Fold):
        return block._replace(tables=list(map(_short_table, block.tables)))
    return _short_table(block) if isinstance(block, Table) else _short_note(block)


def _short_table(table: Table) -> Table:
    columns = [column._replace(heading=shortened(column.heading)) for column in table.columns]
    lines = [
        line._replace(
            cells=list(map(shortened, line.cells)), notes=list(map(_short_note, line.notes))
        )
        for line in table.lines
    ]
    return Table(shortened(table.title), columns, lines, table.keys, shortened(table.footer))


def _short_note(note: Note) -> Note:
    """Part of a command would do something else, so it stays whole or goes."""
    more = tuple(map(shortened, note.more))
    if size_of(note.command) > _COMMAND_BYTES:
        return Note(shortened(note.text), (*more, "The command is in the JSON."), rank=note.rank)
    return note._replace(text=shortened(note.text), more=more)


def _tally(left_out: Sequence[Line | Note]) -> str:
    notes = sum(isinstance(part, Note) for part in left_out)
    counts = {"row": len(left_out) - notes, "note": notes}
    what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    what = what or "the middle of long texts"
    return f"Left out to fit GitHub's limits: {what}. `--format json` has everything.\n"
