"""`opbench compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..atomic import results_target, write_text
from ..errors import InputError
from ..thresholds import COMPARE_THRESHOLD
from . import options
from .console import emit, tell

if TYPE_CHECKING:
    from ..report.comparison import Comparison


@click.command("compare")
@click.argument("before", type=options.FILE)
@click.argument("after", type=options.FILE, required=False)
@options.verdict_options(COMPARE_THRESHOLD)
@click.option("--memory-threshold", metavar="T", help="Also fail if peak memory grows by this.")
@click.option("--force", is_flag=True, help="Compare even if the CPU, method or threads differ.")
@click.option("--variants", metavar="A,B", help="Judge variant B against A, in one report or two.")
@options.occurrence_option
@options.comparison_output
def compare_command(
    before: Path, after: Path | None, output: Path | None, format_name: str, **given: Any
) -> int:
    """Judge the report AFTER against the report BEFORE."""
    from ..api import compare
    from ..formats.writers import render

    if output and results_target(output) in [path.resolve() for path in (before, after) if path]:
        raise InputError(f"-o would overwrite the report {output}")
    comparison = compare(before, after, **given)
    try:
        return deliver(comparison, format_name)
    finally:
        if output:
            write_text(output, render(comparison, "json"))


def deliver(comparison: "Comparison", format_name: str) -> int:
    from ..formats.writers import render

    emit(render(comparison, format_name))
    if format_name == "csv":  # it has nowhere to put them
        for note in comparison.notes:
            tell(f"note: {note}")
    if format_name in ("csv", "json"):
        for reason in comparison.why_undecided():
            tell(f"cannot pass: {reason}")
    return comparison.exit_code
