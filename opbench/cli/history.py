"""`opbench history`."""

from pathlib import Path

import click

from ..names import split_commas
from . import options
from .console import emit, tell


@click.command("history")
@click.argument("folder", metavar="DIR", type=options.FILE)
@click.option("--operators", metavar="A,B", default="", help="Only these operators.")
@click.option(
    "--threshold",
    metavar="T",
    default=options.HISTORY_THRESHOLD,
    show_default=True,
    help="The least change to name.",
)
@options.format_option("history")
def history_command(folder: Path, operators: str, threshold: str, format_name: str) -> None:
    """Show each case's trend over the reports in DIR, with its steps and drifts."""
    from ..formats.writers import render
    from ..history.trends import read_history
    from ..thresholds import parse_threshold

    names = tuple(filter(None, split_commas(operators)))
    history = read_history(
        folder, parse_threshold(threshold), names, lambda it: tell(f"warning: {it}")
    )
    emit(render(history, format_name))
