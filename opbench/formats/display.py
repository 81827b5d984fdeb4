"""How a report or a comparison shows itself at a prompt and in a notebook."""

import html
from collections.abc import Iterable, Sequence

from ..report.comparison import Comparison
from ..report.model import Report
from ..report.profile import Profile
from . import terminal
from .views import verdicts
from .views.blocks import Block, Column, Fold, Note, Table, with_footnotes
from .views.grid import one_line
from .views.profile_gains import headlines
from .views.profile_tables import tables
from .views.run_tables import report_blocks
from .views.verdict_tables import comparison_blocks
from .wrapping import command_lines
from .writers import render

# Without these classes, Jupyter would typeset users' text between dollar signs.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def as_text(subject: Report | Comparison) -> str:
    remarks = _remarks(subject) if isinstance(subject, Report) else []
    return (render(subject, "table") + terminal.as_text(remarks)).rstrip("\n")


def as_html(subject: Report | Comparison) -> str:
    """It has no scripts or colours of its own, so it follows the notebook's theme."""
    if isinstance(subject, Comparison):
        body = _strong(verdicts.headline(subject)) + _blocks(comparison_blocks(subject))
    elif isinstance(subject, Profile):
        body = "".join(map(_strong, headlines(subject)))
        body += _blocks(tables(subject))
    else:
        body = _blocks([*report_blocks(subject), *_remarks(subject)])
    return _FRAME.format(body)


def _remarks(report: Report) -> list[Note]:
    unfinished = [] if report.complete else ["The run did not finish."]
    return list(map(Note, [*unfinished, *(f"Note: {note}" for note in report.notes)]))


def _blocks(blocks: Iterable[Block]) -> str:
    return "".join(map(_block, blocks))


def _block(block: Block) -> str:
    if isinstance(block, Fold):
        return f"<details><summary>{_text(block.label)}</summary>{_blocks(block.tables)}</details>"
    if isinstance(block, Table):
        return _table(block)
    command = html.escape("\n".join(command_lines(block.command)))
    sentences = "<br>".join(map(_text, (block.text, *block.more)))
    return f"<p>{sentences}</p>" + (f"<pre>{command}</pre>" if command else "")


def _table(table: Table) -> str:
    table, notes = with_footnotes(table)
    head = _row("th", [column.heading for column in table.columns], table.columns)
    body = "".join(_row("td", line.cells, table.columns, line.fastest) for line in table.lines)
    grid = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return (
        _strong(table.title)
        + grid
        + _blocks(notes + ([Note(table.footer)] if table.footer else []))
    )


def _row(tag: str, cells: Sequence[str], columns: Sequence[Column], bold: int | None = None) -> str:
    parts = []
    for index, (cell, column) in enumerate(zip(cells, columns, strict=True)):
        style = (
            "text-align: right; white-space: nowrap" if column.is_numeric else "text-align: left"
        )
        text = f"<strong>{_text(cell)}</strong>" if index == bold else _text(cell)
        parts.append(f'<{tag} style="{style}">{text}</{tag}>')
    return f"<tr>{''.join(parts)}</tr>"


def _strong(text: str) -> str:
    return f"<p><strong>{_text(text)}</strong></p>" if text else ""


def _text(text: str) -> str:
    return html.escape(one_line(text))
