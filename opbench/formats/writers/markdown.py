"""GitHub-flavoured Markdown."""

import re
from collections.abc import Collection, Sequence

from ...report.comparison import Comparison, Row
from ...report.history import History
from ...report.model import Report
from ...report.profile import Profile
from ...report.rows import by_case
from ..views import summary, trends, verdicts
from ..views.grid import one_line
from ..views.profile_tables import Table, tables

# An underscore inside a word is not emphasis, and case names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#]|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def grid(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    rule = ["--:" if index in numeric else "---" for index in range(len(headings))]
    lines = [headings, rule, *([escape(cell) for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_report(report: Report) -> str:
    optional = summary.optional_headings(report)
    headings = ["case", *summary.headings(optional)]
    rows = [
        [summary.case_title(case[0]), *cells]
        for case in by_case(report.results)
        for cells in summary.case_cells(case, optional)
    ]
    note = "" if report.complete else "**Incomplete:** the run did not finish.\n\n"
    return note + grid(headings, rows, range(2, len(headings) - 2))


def write_profile(profile: Profile) -> str:
    return "\n".join(map(titled, tables(profile)))


def titled(table: Table) -> str:
    body = grid(list(map(escape, table.headings)), table.rows, range(1, len(table.headings)))
    footer = f"\n{escape(table.footer)}\n" if table.footer else ""
    return f"### {escape(table.title)}\n\n{body}{footer}"


def write_history(history: History) -> str:
    parts = [
        f"### {trends.headline(history)}\n",
        "".join(f"- {escape(line)}\n" for line in trends.findings(history)),
    ]
    for machine, rows in trends.by_machine(history).items():
        parts.append(f"#### {escape(machine)}\n\n{grid(trends.HEADINGS, rows, trends.NUMERIC)}")
    return "\n".join(parts)


def write_comparison(comparison: Comparison) -> str:
    """For a pull request: the answer first, and the unremarkable rows folded away."""

    def table(rows: list[Row]) -> str:
        return grid(verdicts.HEADINGS, list(map(verdicts.row_cells, rows)), verdicts.NUMERIC)

    parts = [f"### {verdicts.headline(comparison)}\n"]
    if notable := [row for row in comparison.rows if row.verdict != "same"]:
        parts.append(table(notable))
    if same := [row for row in comparison.rows if row.verdict == "same"]:
        parts.append(
            f"<details><summary>{len(same):,} same</summary>\n\n{table(same)}\n</details>\n"
        )
    parts.append("".join(f"- {escape(line)}\n" for line in verdicts.details(comparison)))
    return "\n".join(parts)
