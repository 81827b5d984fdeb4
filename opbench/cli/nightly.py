"""`opbench nightly`."""

from pathlib import Path
from typing import Any

import click

from .. import exit_codes
from . import options
from .compare import deliver
from .console import tell
from .gate import run_gate


@click.command("nightly")
@options.gate_options
@click.option(
    "--history",
    "folder",
    type=options.FILE,
    metavar="DIR",
    default="results/nightly",
    show_default=True,
    help="Where the reports and the baseline are kept.",
)
@click.option("--accept", is_flag=True, help="Make HEAD the baseline, and measure nothing.")
@options.format_option(options.COMPARISON_FORMATS, default="table")
def nightly_command(folder: Path, accept: bool, format_name: str, **given: Any) -> int:
    """Gate HEAD against the last accepted commit, and keep the report."""
    from ..gate.nightly import History, add_to_step_summary, head_commit
    from ..git import git_state

    commit, history = head_commit(), History(folder)
    if accept:
        history.accept(commit)
        tell(f"the baseline is now {commit:.12}")
        return exit_codes.OK
    if (git_state(Path.cwd(), untracked=False) or {}).get("dirty"):
        tell("warning: uncommitted edits are not measured; `opbench gate` measures them")
    baseline = history.baseline()
    comparison, (_, report) = run_gate(f"git:{baseline or commit}", f"git:{commit}", **given)
    history.conclude(commit, comparison, is_first=baseline is None)
    code = deliver(comparison, format_name)
    tell(f"saved {history.keep(commit, report, comparison)}")
    add_to_step_summary(comparison)
    return code
