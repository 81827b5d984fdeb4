"""`opbench show`."""

from pathlib import Path

import click

from ..errors import InputError, unknown
from . import options
from .console import emit, tell


@click.command("show")
@click.argument("path", metavar="REPORT", type=options.FILE)
@options.format_option(subject=None)
@options.baseline_option
@options.occurrence_option
def show_command(
    path: Path, format_name: str, baseline: str | None, occurrence: str | None
) -> None:
    """Print a saved report, profile or comparison, or another tool's results."""
    from ..formats.readers import load_any
    from ..formats.writers import render
    from ..report.model import Report

    stored = load_any(path, occurrence)
    if baseline is not None:
        if not isinstance(stored, Report):
            raise InputError(f"--baseline is for reports, and {path} is a comparison")
        if baseline not in (variants := [result.variant for result in stored.results]):
            raise InputError(unknown("variant", baseline, variants))
        stored.baseline = baseline
    emit(render(stored, format_name))
    if isinstance(stored, Report):
        for note in stored.notes:
            tell(f"warning: {note}")
        if not stored.complete:
            tell(f"warning: {path} is incomplete: its run did not finish")
