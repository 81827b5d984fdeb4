"""How a report or a comparison shows itself at a prompt and in a notebook."""

import html
from collections.abc import Collection, Sequence

from ..report.comparison import Comparison
from ..report.model import Report
from ..report.profile import Profile
from .views import summary, verdicts
from .views.grid import one_line
from .views.profile_gains import headlines
from .views.profile_tables import tables
from .writers import render

# Without these classes, Jupyter would typeset users' text between dollar signs.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'


def as_text(subject: Report | Comparison) -> str:
    remarks = _remarks(subject) if isinstance(subject, Report) else []
    return "\n".join([render(subject, "table").rstrip("\n"), *map(one_line, remarks)])


def as_html(subject: Report | Comparison) -> str:
    """It has no scripts or colours of its own, so it follows the notebook's theme."""
    if isinstance(subject, Comparison):
        rows = list(map(verdicts.row_cells, subject.rows))
        parts = [
            f"<p><strong>{_text(verdicts.headline(subject))}</strong></p>",
            _table(verdicts.HEADINGS, rows, verdicts.NUMERIC),
            *map(_paragraph, verdicts.details(subject)),
        ]
    elif isinstance(subject, Profile):
        parts = [f"<p><strong>{_text(line)}</strong></p>" for line in headlines(subject)]
        parts += [
            _paragraph(it.title)
            + _table(it.headings, it.rows, range(1, len(it.headings)))
            + _paragraph(it.footer or "")
            for it in tables(subject)
        ]
    else:
        parts = [_table(*summary.cells_of(subject)[:3]), *map(_paragraph, _remarks(subject))]
    return _FRAME.format("".join(parts))


def _remarks(report: Report) -> list[str]:
    unfinished = [] if report.complete else ["The run did not finish."]
    return [*unfinished, *(f"Note: {note}" for note in report.notes)]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        styles = (
            "text-align: right; white-space: nowrap" if index in numeric else "text-align: left"
            for index in range(len(cells))
        )
        styled = zip(styles, map(_text, cells), strict=True)
        inner = "".join(f'<{tag} style="{style}">{text}</{tag}>' for style, text in styled)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def _paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>" if text else ""


def _text(text: str) -> str:
    return html.escape(one_line(text))
