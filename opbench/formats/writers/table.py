"""Aligned plain text."""

import textwrap

from ...report.comparison import Comparison
from ...report.history import History
from ...report.model import Report
from ...report.profile import Profile
from ...report.rows import by_case
from ..views import summary, trends, verdicts
from ..views.grid import aligned, one_line
from ..views.profile_gains import headlines
from ..views.profile_tables import Table, tables


def write_report(report: Report) -> str:
    optional = summary.metrics_shown(report)
    headings = ["case, variant", *summary.headings(optional)[1:]]
    rows: list[list[str] | str] = [headings]
    for case in by_case(report.results):
        rows.append(summary.case_title(case[0]))
        rows += [["  " + variant, *rest] for variant, *rest in summary.case_cells(case, optional)]
    return aligned(rows, range(1, len(headings) - 2))


def write_profile(profile: Profile) -> str:
    return "\n".join(["".join(map(_wrapped, headlines(profile))), *map(_titled, tables(profile))])


def _wrapped(text: str) -> str:
    return "".join(line + "\n" for line in textwrap.wrap(one_line(text), 80))


def _titled(table: Table) -> str:
    grid = aligned([table.headings, *table.rows], range(1, len(table.headings)))
    return _wrapped(table.title) + grid + _wrapped(table.footer)


def write_history(history: History) -> str:
    parts = [
        f"{one_line(machine)}\n{aligned([trends.HEADINGS, *rows], trends.NUMERIC)}"
        for machine, rows in trends.by_machine(history).items()
    ]
    lines = [*trends.findings(history), trends.headline(history)]
    return "\n".join([*parts, *map(one_line, lines)]) + "\n"


def write_comparison(comparison: Comparison) -> str:
    rows = [verdicts.HEADINGS, *map(verdicts.row_cells, comparison.rows)]
    lines = ["", *verdicts.details(comparison), verdicts.headline(comparison)]
    return aligned(rows, verdicts.NUMERIC) + "".join(one_line(line) + "\n" for line in lines)
