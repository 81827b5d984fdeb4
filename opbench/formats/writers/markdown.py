"""GitHub-flavoured Markdown, cut to a size that GitHub accepts."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from ...report.comparison import Comparison
from ...report.history import History
from ...report.model import Report
from ...report.profile import Profile
from ..cutting import cut_to_fit, shortened, size_of
from ..views import trends, verdicts
from ..views.blocks import Block, Fold, Note, Table, with_footnotes
from ..views.grid import one_line
from ..views.history_tables import finding_notes, history_tables
from ..views.profile_gains import headlines
from ..views.profile_tables import tables
from ..views.run_tables import report_blocks
from ..views.verdict_tables import comparison_blocks
from ..wrapping import command_lines

# A comment's limit is in characters. Counting bytes is safe however GitHub counts those.
COMMENT_BYTES = 65_536
SUMMARY_BYTES = 2**20

# A script may put a heading or a link of its own around what `--format markdown` prints.
_USUAL_BYTES = COMMENT_BYTES - 1_000
# An underscore inside a word is not emphasis, and case names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])")
# At the start of a list's item, these would open another list or draw a rule.
_LIST_MARK = re.compile(r"^(\d*)([-+]|(?<=\d)[.)](?= |$))")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def grid(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    return _grid(headings, (map(escape, row) for row in rows), numeric)


def write_report(report: Report) -> str:
    head = "" if report.complete else "**Incomplete:** the run did not finish.\n\n"
    return _document(head, report_blocks(report))


def write_profile(profile: Profile) -> str:
    head = "".join(f"**{escape(shortened(line))}**\n\n" for line in headlines(profile))
    return _document(head, list(tables(profile)))


def write_history(history: History) -> str:
    blocks = [*finding_notes(history), *history_tables(history)]
    return _document(f"### {trends.headline(history)}\n\n", blocks)


def write_comparison(comparison: Comparison, most_bytes: int = _USUAL_BYTES) -> str:
    """For a pull request: the answer first, and the unremarkable rows folded away."""
    blocks = comparison_blocks(comparison, most_unchanged=0)
    return _document(f"### {verdicts.headline(comparison)}\n\n", blocks, most_bytes)


def _document(head: str, blocks: Sequence[Block], most_bytes: int = _USUAL_BYTES) -> str:
    return head + cut_to_fit(blocks, _text, most_bytes - size_of(head))


def _text(blocks: Sequence[Block]) -> str:
    parts = []
    for _, run in groupby(blocks, type):
        own = list(run)
        parts += [_table(it) for it in own if isinstance(it, Table)]
        parts += [_fold(it) for it in own if isinstance(it, Fold)]
        parts += ["".join(_item(it) for it in own if isinstance(it, Note))]
    return "\n".join(filter(None, parts))


def _fold(fold: Fold) -> str:
    return f"<details><summary>{fold.label}</summary>\n\n{_text(fold.tables)}\n</details>\n"


def _table(table: Table) -> str:
    table, notes = with_footnotes(table)
    rows = (
        [
            f"**{it}**" if index == line.fastest else it
            for index, it in enumerate(map(escape, line.cells))
        ]
        for line in table.lines
    )
    headings = [escape(column.heading) for column in table.columns]
    numeric = [index for index, column in enumerate(table.columns) if column.is_numeric]
    parts = [
        f"#### {escape(table.title)}\n" if table.title else "",
        _grid(headings, rows, numeric),
        "".join(map(_item, notes)),
        f"{escape(table.footer)}\n" if table.footer else "",
    ]
    return "\n".join(filter(None, parts))


def _grid(headings: Sequence[str], rows: Iterable[Iterable[str]], numeric: Collection[int]) -> str:
    rule = ["--:" if index in numeric else "---" for index in range(len(headings))]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (headings, rule, *rows))


def _item(note: Note) -> str:
    first, *more = (_LIST_MARK.sub(r"\1\\\2", escape(it).strip()) for it in (note.text, *note.more))
    text = f"- {first}\n" + "".join(f"  - {sentence}\n" for sentence in more)
    if not note.command:
        return text
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", note.command)])))
    code = "\n".join([f"{fence}sh", *command_lines(note.command), fence])
    return text + textwrap.indent(code, "    " if more else "  ") + "\n"
