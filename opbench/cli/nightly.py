"""`opbench nightly`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..atomic import RESULTS, make_results_folder, require_own, write_text
from ..errors import InputError
from ..thresholds import GATE_THRESHOLD, parse_threshold
from . import op_bench_options, options
from .compare import deliver
from .console import tell
from .gate import delivering_if_interrupted, parse_gate_options

if TYPE_CHECKING:
    from ..report.comparison import Comparison

_HISTORY = RESULTS / "nightly"
_SELECTING = ("paths", "operators", "tag_filter", "config", "variants", "set")
_NARROWING = (
    "operator_range",
    "test_name",
    "device",
    "forward_only",
    "backward",
    "pytest",
    "keyword",
    "pytest_args",
    "use_jit",
    "use_compile",
    "threads",
    "omp_num_threads",
    "mkl_num_threads",
    "cold_cache",
    "no_build",
    "allow_different_output",
    "memory_threshold",
    "compile_threshold",
)


@click.command("nightly", cls=op_bench_options.CommandWithSwitches)
@options.gate_options
@op_bench_options.filter_options
@op_bench_options.mode_options
@click.option(
    "--history",
    "folder",
    type=options.FILE,
    metavar="DIR",
    default=_HISTORY,
    show_default=True,
    help="Where the reports and the baseline are kept.",
)
@click.option("--accept", is_flag=True, help="Make HEAD the baseline, and measure nothing.")
@click.option(
    "--require-baseline", is_flag=True, help="Fail if there is no baseline, and do not accept HEAD."
)
@options.format_option("comparison")
def nightly_command(
    folder: Path, accept: bool, require_baseline: bool, format_name: str, **given: Any
) -> int:
    """Gate HEAD against the last accepted commit, and keep the report."""
    from ..formats.writers import render
    from ..gate.nightly import NightlyFolder, head_commit
    from ..git import git_state
    from .progress import ConsoleListener

    if folder == _HISTORY:
        make_results_folder()
    commit, history = head_commit(), NightlyFolder(folder, lambda it: tell(f"warning: {it}"))
    if accept:
        history.accept(commit)
        tell(f"the baseline is now {commit:.12}")
        return exit_codes.OK
    if (git_state(Path.cwd(), untracked=False) or {}).get("dirty"):
        tell("warning: uncommitted edits are not measured; `opbench gate` measures them")
    parsed = parse_gate_options(f"git:{commit}", None, **given)
    scope = {name: list(map(str, given[name])) for name in _SELECTING if given[name]}
    scope |= {name: [str(given[name])] for name in _NARROWING if given[name]}
    if parsed.policy.threshold != parse_threshold(GATE_THRESHOLD):
        scope["threshold"] = [str(parsed.policy.threshold)]
    files = history.files_for(commit)
    try:
        if require_baseline:
            history.require_baseline()
        with delivering_if_interrupted(files, format_name), ConsoleListener() as listener:
            comparison = history.run_night(commit, parsed, scope, files, listener)
    except InputError as error:
        history.summarize(f"### The gate could not run\n\n````\n{error}\n````\n")
        raise
    try:
        code = deliver(comparison, format_name)
    finally:
        history.summarize(render(comparison, "markdown"))
    _write_pages(folder, comparison)
    for unsaved in files.errors:
        raise unsaved
    return code


def _write_pages(folder: Path, comparison: "Comparison") -> None:
    """They need extras, and the night's verdict does not depend on them."""
    from ..formats.writers import render
    from ..history.trends import read_history

    try:
        for name in ("comparison.html", "history.html"):
            require_own(folder / name)
        write_text(folder / "comparison.html", render(comparison, "html"))
        history = read_history(folder, parse_threshold(options.HISTORY_THRESHOLD), (), tell)
        write_text(folder / "history.html", render(history, "html"))
    except InputError as error:
        tell(f"warning: not every HTML page was written: {error}")
    else:
        tell(f"saved comparison.html and history.html in {folder}")
