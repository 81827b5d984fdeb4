"""Aligned plain text, in the terminal's width. The answer comes last, where the eye ends."""

from ...report.comparison import Comparison
from ...report.history import History
from ...report.model import Report
from ...report.profile import Profile
from ..terminal import as_text
from ..views import trends, verdicts
from ..views.blocks import Note
from ..views.history_tables import finding_notes, history_tables
from ..views.profile_gains import headlines
from ..views.profile_tables import tables
from ..views.run_tables import report_blocks
from ..views.verdict_tables import comparison_blocks


def write_report(report: Report) -> str:
    return as_text(report_blocks(report))


def write_profile(profile: Profile) -> str:
    return as_text([*map(Note, headlines(profile)), *tables(profile)])


def write_history(history: History) -> str:
    headline = Note(trends.headline(history))
    return as_text([*history_tables(history), *finding_notes(history), headline])


def write_comparison(comparison: Comparison) -> str:
    return as_text([*comparison_blocks(comparison), Note(verdicts.headline(comparison))])
