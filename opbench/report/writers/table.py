"""Aligned plain text."""

from ..model import Report
from ..rows import by_case
from . import summary
from .grid import aligned


def write_report(report: Report) -> str:
    rows: list[list[str] | str] = [["case, variant", *summary.HEADINGS[1:]]]
    for case in by_case(report.results):
        rows.append(summary.case_title(case[0]))
        rows += [["  " + variant, *rest] for variant, *rest in summary.case_cells(case)]
    return aligned(rows, summary.NUMERIC)
