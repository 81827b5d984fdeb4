"""`opbench show`."""

from pathlib import Path

import click

from . import options
from .console import emit, tell


@click.command("show")
@click.argument("path", metavar="REPORT", type=options.FILE)
@options.format_option(options.REPORT_FORMATS, default="table")
def show_command(path: Path, format_name: str) -> None:
    """Print a saved report, as a table by default."""
    from ..report.readers import load
    from ..report.writers import render_report

    report = load(path)
    emit(render_report(report, format_name))
    if not report.complete:
        tell(f"warning: {path} is incomplete: its run did not finish")
