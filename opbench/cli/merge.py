"""`opbench merge`."""

from pathlib import Path

import click

from .. import exit_codes
from ..atomic import results_target, write_text
from ..errors import InputError
from . import options
from .console import tell


@click.command("merge")
@click.argument("paths", metavar="REPORT...", nargs=-1, required=True, type=options.FILE)
@click.option(
    "-o", "--output", type=options.FILE, metavar="FILE", required=True, help="Where to save it."
)
def merge_command(paths: tuple[Path, ...], output: Path) -> int:
    """Join the reports of a sharded run, or the comparisons of a sharded gate."""
    from ..analysis.merge import merge
    from ..formats.readers import load_any
    from ..formats.views import verdicts
    from ..formats.writers import render
    from ..report.comparison import Comparison

    if results_target(output) in [path.resolve() for path in paths]:
        raise InputError(f"-o would overwrite the report {output}")
    merged = merge([(str(path), load_any(path)) for path in paths])
    write_text(output, render(merged, "json"))
    if isinstance(merged, Comparison):
        reasons = [f"cannot pass: {reason}" for reason in merged.why_undecided()]
        tell("\n".join([f"saved {output}", *reasons, verdicts.headline(merged)]))
        return merged.exit_code
    state = "" if merged.complete else " (incomplete)"
    tell("\n".join([*(f"warning: {note}" for note in merged.notes), f"saved {output}{state}"]))
    return exit_codes.OK if merged.complete else exit_codes.UNDECIDED
