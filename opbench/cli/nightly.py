"""`opbench nightly`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..atomic import write_text
from ..errors import InputError
from . import op_bench_options, options
from .compare import deliver
from .console import tell
from .gate import run_gate

if TYPE_CHECKING:
    from ..report.comparison import Comparison

_SELECTING = ("paths", "operators", "tag_filter", "config", "variants", "set")
_NARROWING = ("operator_range", "test_name", "device", "forward_only", "use_jit", "use_compile")


@click.command("nightly", cls=op_bench_options.CommandWithSwitches)
@options.gate_options
@op_bench_options.filter_options
@op_bench_options.mode_options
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
@options.format_option("comparison")
def nightly_command(folder: Path, accept: bool, format_name: str, **given: Any) -> int:
    """Gate HEAD against the last accepted commit, and keep the report."""
    from ..formats.writers import render
    from ..gate.nightly import NightlyFolder, head_commit
    from ..git import git_state

    commit, history = head_commit(), NightlyFolder(folder)
    if accept:
        history.accept(commit)
        tell(f"the baseline is now {commit:.12}")
        return exit_codes.OK
    if (git_state(Path.cwd(), untracked=False) or {}).get("dirty"):
        tell("warning: uncommitted edits are not measured; `opbench gate` measures them")
    report_file, comparison_file = history.files_for(commit)
    scope = {name: list(map(str, given[name])) for name in _SELECTING if given[name]}
    scope |= {name: [str(given[name])] for name in _NARROWING if given[name]}
    try:
        baseline = history.baseline()
        sides = (f"git:{baseline or commit}", f"git:{commit}")
        comparison = run_gate(
            *sides, report_files=[None, report_file], output=comparison_file, **given
        )
    except InputError as error:
        history.summarize(f"### The gate could not run\n\n````\n{error}\n````\n")
        raise
    history.conclude(commit, comparison, scope)
    history.summarize(render(comparison, "markdown"))
    _write_pages(folder, comparison)
    return deliver(comparison, format_name)


def _write_pages(folder: Path, comparison: "Comparison") -> None:
    """They need extras, and the night's verdict does not depend on them."""
    from ..formats.writers import render
    from ..history.trends import read_history
    from ..thresholds import parse_threshold

    try:
        write_text(folder / "comparison.html", render(comparison, "html"))
        history = read_history(folder, parse_threshold(options.HISTORY_THRESHOLD), (), tell)
        write_text(folder / "history.html", render(history, "html"))
    except InputError as error:
        tell(f"warning: not every HTML page was written: {error}")
    else:
        tell(f"saved comparison.html and history.html in {folder}")
