"""GitHub-flavoured Markdown, cut to a size that GitHub accepts."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...report.comparison import Comparison, Row, worst_first
from ...report.history import History, Trend
from ...report.model import FAILURES, Report, Result
from ...report.profile import Profile
from ...report.rows import by_case
from ..views import summary, trends, verdicts
from ..views.grid import one_line
from ..views.profile_gains import headlines
from ..views.profile_tables import Table, tables

# A comment's limit is in characters. Counting bytes is safe however GitHub counts those.
COMMENT_BYTES = 65_536
SUMMARY_BYTES = 2**20

# A script may put a heading or a link of its own around what `--format markdown` prints.
_USUAL_BYTES = COMMENT_BYTES - 1_000
_CELL_BYTES = 600
_ROOM_FOR_THE_TALLY = 200
_NOTES_AHEAD_OF_ROWS = 12
_ELLIPSIS = " ... "
# An underscore inside a word is not emphasis, and case names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])")


class _Line(NamedTuple):
    cells: Sequence[str]
    rank: float = 0  # When not all fit, those of the highest rank are the first to go.


@dataclass(frozen=True)
class _Section:
    """A table, or a list of notes if it has no headings."""

    lines: list[_Line]
    headings: Sequence[str] = ()
    numeric: Collection[int] = ()
    opening: str = ""
    closing: str = ""

    def text(self) -> str:
        header = grid(self.headings, [], self.numeric) if self.headings else ""
        return self.opening + header + "".join(map(self.text_of, self.lines)) + self.closing

    def text_of(self, line: _Line) -> str:
        cells = map(escape, line.cells)
        return _table_row(cells) if self.headings else f"- {' '.join(cells)}\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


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


def grid(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    rule = ["--:" if index in numeric else "---" for index in range(len(headings))]
    return "".join(map(_table_row, [headings, rule, *(map(escape, row) for row in rows)]))


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def write_report(report: Report) -> str:
    headings, rows, numeric, results = summary.cells_of(report)
    ranks = {case[0].case_key: min(map(_rank_of_result, case)) for case in by_case(results)}
    lines = [_Line(row, ranks[it.case_key]) for row, it in zip(rows, results, strict=True)]
    head = [] if report.complete else ["**Incomplete:** the run did not finish.\n"]
    return _document(head, [_Section(lines, list(map(escape, headings)), numeric)])


def _rank_of_result(result: Result) -> int:
    return 0 if result.status in FAILURES else 1 if result.warnings else 2


def write_profile(profile: Profile) -> str:
    head = [f"**{escape(shortened(line))}**\n" for line in headlines(profile)]
    return _document(head, list(map(_titled, tables(profile))))


def _titled(table: Table) -> _Section:
    """Rows are ranked by their place, so that every table keeps its first ones."""
    return _Section(
        [_Line(row, index) for index, row in enumerate(table.rows)],
        list(map(escape, table.headings)),
        range(1, len(table.headings)),
        opening=f"### {escape(shortened(table.title))}\n\n",
        closing=f"\n{escape(shortened(table.footer))}\n" if table.footer else "",
    )


def write_history(history: History) -> str:
    sections = [_Section(_notes(trends.findings(history), later_rank=3))]
    for machine in dict.fromkeys(trend.machine for trend in history.trends):
        own = (trend for trend in history.trends if trend.machine == machine)
        lines = [_Line(trends.cells(trend), _rank_of_trend(trend)) for trend in own]
        title = f"#### {escape(shortened(machine))}\n\n"
        sections.append(_Section(lines, trends.HEADINGS, trends.NUMERIC, title))
    return _document([f"### {trends.headline(history)}\n"], sections)


def _rank_of_trend(trend: Trend) -> int:
    if trend.failure:
        return 0
    return min((1 if change.ratio > 1 else 2 for change in trend.changes), default=4)


def write_comparison(comparison: Comparison, most_bytes: int = _USUAL_BYTES) -> str:
    """For a pull request: the answer first, and the unremarkable rows folded away."""

    def table(is_wanted: Callable[[Row], bool], rank: int) -> _Section:
        rows = worst_first(list(filter(is_wanted, comparison.rows)))
        lines = [_Line(verdicts.row_cells(row), rank) for row in rows]
        return _Section(lines, verdicts.HEADINGS, verdicts.NUMERIC)

    notable = table(lambda row: row.verdict != "same", rank=0)
    same = table(lambda row: row.verdict == "same", rank=2)
    opening = f"<details><summary>{len(same.lines):,} same</summary>\n\n"
    folded = replace(same, opening=opening, closing="\n</details>\n")
    # Why it cannot pass is ranked apart, so that no number of other notes can crowd that out.
    obstacles = verdicts.obstacles(comparison)
    known = set(obstacles)
    others = [line for line in verdicts.details(comparison) if line not in known]
    notes = _Section(_notes(others, later_rank=1) + _notes(obstacles, later_rank=1))
    sections = [section for section in (notable, folded) if section.lines]
    return _document([f"### {verdicts.headline(comparison)}\n"], [*sections, notes], most_bytes)


def _notes(sentences: list[str], later_rank: int) -> list[_Line]:
    return [
        _Line([sentence], -1 if index < _NOTES_AHEAD_OF_ROWS else later_rank)
        for index, sentence in enumerate(sentences)
    ]


def _document(head: list[str], sections: list[_Section], most_bytes: int = _USUAL_BYTES) -> str:
    whole = "\n".join([*head, *(section.text() for section in sections)])
    if size_of(whole) <= most_bytes:
        return whole
    kept = _fitted(sections, most_bytes - size_of("\n".join(head)) - _ROOM_FOR_THE_TALLY)
    parts = [section.text() for section in kept if section.lines]
    return "\n".join([*head, *parts, _tally(sections, kept)])


def _fitted(sections: list[_Section], room: int) -> list[_Section]:
    """The sections, with their lines in the order of rank for as long as there is room."""
    kept = [replace(section, lines=[]) for section in sections]
    lines = ((own, line) for own, each in zip(kept, sections, strict=True) for line in each.lines)
    for section, line in sorted(lines, key=lambda pair: pair[1].rank):
        short = line._replace(cells=list(map(shortened, line.cells)))
        frame = "" if section.lines else section.text() + "\n"
        room -= size_of(frame + section.text_of(short))
        if room < 0:
            break
        section.lines.append(short)
    return kept


def _tally(sections: list[_Section], kept: list[_Section]) -> str:
    left_out: Counter[str] = Counter()
    for whole, cut in zip(sections, kept, strict=True):
        left_out["row" if whole.headings else "note"] += len(whole.lines) - len(cut.lines)
    counts = [f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in (+left_out).items()]
    what = " and ".join(counts) or "the middle of long texts"
    return f"Left out to fit GitHub's limits: {what}. `--format table` shows everything.\n"
