"""`opbench gate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..atomic import writable_target, write_text
from . import op_bench_options, options
from .compare import deliver
from .console import tell

if TYPE_CHECKING:
    from ..report.comparison import Comparison


@click.command("gate", cls=op_bench_options.CommandWithSwitches)
@click.option(
    "--base",
    metavar="SIDE",
    required=True,
    help="A git ref, a folder or a Python interpreter; git:, dir: or python: says which.",
)
@click.option("--head", metavar="SIDE", help="The side to judge.  [default: the working tree]")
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
@options.comparison_output
def gate_command(
    output: Path | None, save_reports: Path | None, bisect: bool, format_name: str, **given: Any
) -> int:
    """Measure two sides in turns, and fail if head is slower or wrong."""
    from ..gate import bisecting

    files = [save_reports / name for name in ("base.json", "head.json")] if save_reports else []
    for path in filter(None, [output, *files]):
        writable_target(path)
    try:
        comparison = run_gate(report_files=files, output=output, **given)
    except bisecting.HeadUnusable as error:
        if not bisect:
            raise
        tell(f"skipping this commit: {error}")
        return exit_codes.BISECT_SKIP
    code = deliver(comparison, format_name)
    return bisecting.verdict_for_bisect(comparison) if bisect else code


def run_gate(
    base: str,
    head: str | None,
    paths: tuple[Path, ...],
    threshold: str,
    strict: bool,
    budget: float | None,
    no_build: bool,
    report_files: Sequence[Path | None] = (),
    output: Path | None = None,
    **given: Any,
) -> "Comparison":
    from ..formats.writers import render
    from ..gate.gate import Gate, Policy
    from ..gate.sides import prepare_sides
    from ..gate.specs import parse_side
    from ..measure.options import split_options
    from ..thresholds import parse_threshold
    from .progress import ConsoleListener

    selection, settings = split_options(paths, given)
    policy = Policy(parse_threshold(threshold), strict, budget)
    specs = [parse_side(base, "--base"), parse_side(head, "--head")]
    with ConsoleListener() as listener:
        gate = Gate(prepare_sides(specs, selection, no_build, listener), settings, policy, listener)
        try:
            gate.measure(selection)
        finally:
            comparison = gate.comparison()
            is_empty_shard = comparison.shards and not comparison.obstacles
            if output and (comparison.rows or is_empty_shard):
                write_text(output, render(comparison, "json"))
            for file, report in zip(report_files, gate.reports(), strict=False):
                if file and (report.results or is_empty_shard):
                    write_text(file, render(report, "json"))
                    tell(f"saved {file}{'' if report.complete else ' (incomplete)'}")
    return comparison
