"""`opbench gate`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..atomic import require_own, results_target, writable_target
from ..errors import InputError
from ..thresholds import parse_threshold
from . import op_bench_options, options
from .compare import deliver
from .console import tell

if TYPE_CHECKING:
    from ..gate.run_gate import GateFiles, GateOptions
    from ..report.comparison import Comparison


@click.command("gate", cls=op_bench_options.CommandWithSwitches)
@click.option(
    "--base",
    metavar="SIDE",
    help="A git ref, a folder or a Python interpreter; git:, dir: or python: says which.  "
    "[default with --base-env or --head-env: the same as head]",
)
@options.side_options
@options.gate_options
@options.shard_option
@op_bench_options.filter_options
@op_bench_options.mode_options
@click.option(
    "--save-reports",
    type=options.FILE,
    metavar="DIR",
    help="Save each side's report there, as base.json and head.json.",
)
@click.option(
    "--bisect", is_flag=True, help="Exit as `git bisect run` expects: 125 skips a commit."
)
@options.repro_option
@options.comparison_output
def gate_command(
    output: Path | None,
    save_reports: Path | None,
    repro: Path | None,
    bisect: bool,
    format_name: str,
    **given: Any,
) -> int:
    """Measure two sides in turns, and fail if head is slower or wrong.

    A PATH may also be a recorded suite, or a model as file.py:function.
    """
    from ..gate import bisecting

    reports = [save_reports / name for name in ("base.json", "head.json")] if save_reports else []
    try:
        comparison = gate_and_print(
            parse_gate_options(**given), format_name, output, reports, repro
        )
    except bisecting.HeadUnusable as error:
        if not bisect:
            raise
        tell(f"skipping this commit: {error}")
        return exit_codes.BISECT_SKIP
    return bisecting.verdict_for_bisect(comparison) if bisect else comparison.exit_code


def gate_and_print(
    parsed: "GateOptions",
    format_name: str,
    output: Path | None,
    reports: Sequence[Path] = (),
    repro: Path | None = None,
) -> "Comparison":
    from ..gate.run_gate import GateFiles, run_gate
    from .progress import ConsoleListener

    if output:
        results_target(output)
    for path in reports:
        require_own(path)
    for path in filter(None, [*reports, repro and repro / "script.py"]):
        writable_target(path)
    files = GateFiles(output, reports, repro)
    with delivering_if_interrupted(files, format_name), ConsoleListener() as listener:
        comparison = run_gate(parsed, files, listener)
    deliver(comparison, format_name)
    for unsaved in files.errors:
        raise unsaved
    return comparison


@contextmanager
def delivering_if_interrupted(files: "GateFiles", format_name: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if files.reached and files.reached.rows:
            deliver(files.reached, format_name)
        raise


def parse_gate_options(
    base: str | None,
    head: str | None,
    paths: tuple[Path, ...],
    threshold: str,
    base_env: Sequence[str] = (),
    head_env: Sequence[str] = (),
    **given: Any,
) -> "GateOptions":
    from ..gate.policy import Policy
    from ..gate.run_gate import GateOptions
    from ..gate.variables import parse_variables
    from ..measure.options import split_options

    if base is None and not (base_env or head_env):
        raise InputError("give --base, or a setting to test with --base-env or --head-env")
    own = {field.name: given.pop(field.name) for field in fields(Policy) if field.name in given}
    own |= {
        k: parse_threshold(v) for k, v in own.items() if k.endswith("threshold") and v is not None
    }
    selection, settings = split_options(paths, given)
    return GateOptions(
        base,
        head,
        selection,
        settings,
        Policy(parse_threshold(threshold), **own),
        base_env=parse_variables(base_env, "--base-env"),
        head_env=parse_variables(head_env, "--head-env"),
    )
