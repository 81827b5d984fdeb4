"""`opbench run`."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .. import exit_codes
from ..atomic import RESULTS, make_results_folder
from . import op_bench_options, options
from .console import emit, tell

if TYPE_CHECKING:
    from ..formats.writers.text import Style
    from ..report.model import Report
    from ..runner.run import Run
    from ..suite.case import Case

_NOT_FOR_LISTING = (
    *("resume", "cluster", "shards", "benchmark_name"),
    *("output_json", "output_csv", "output_json_for_dashboard"),
)


@click.command("run", cls=op_bench_options.CommandWithSwitches)
@options.selection_options
@options.shard_option
@options.worker_options
@options.sampling_options
@options.baseline_option
@options.report_output
@options.format_option("report", default=None)
@click.option("--resume", type=options.FILE, metavar="REPORT", help="Finish this interrupted run.")
@click.option("--cluster", metavar="ADDRESS", help="Measure on the workers of this Dask scheduler.")
@click.option("--shards", type=int, metavar="N", help="Shards for --cluster.  [default: 4 a host]")
@op_bench_options.filter_options
@op_bench_options.mode_options
@op_bench_options.sampling_options
@op_bench_options.output_options
def run_command(
    paths: tuple[Path, ...],
    output: Path | None,
    format_name: str | None,
    list_ops: bool,
    list_tests: bool,
    report_aibench: bool,
    peak_memory: bool,
    **given: Any,
) -> int:
    """Check and time the bundled benchmarks, or those in PATH."""
    if list_ops or list_tests:
        return _list(
            paths, {k: v for k, v in given.items() if k not in _NOT_FOR_LISTING}, list_tests
        )
    output = output or given["resume"] or new_report_path()
    return run_and_print(paths, output, format_name, given, peak_memory, report_aibench)


def run_and_print(
    paths: tuple[Path, ...],
    output: Path | None,
    format_name: str | None,
    given: dict[str, Any],
    peak_memory: bool = False,
    report_aibench: bool = False,
) -> int:
    from ..formats.writers.text import Style
    from ..runner.options import parse_run_options
    from ..runner.run import Run
    from .progress import ConsoleListener

    parsed = parse_run_options(paths, output, given)
    with ConsoleListener() as listener:
        run = Run(parsed, listener)
        try:
            with run:
                has_counts = bool(parsed.selection.thread_counts)
                style = Style(parsed.settings.num_runs, peak_memory, report_aibench, has_counts)
                report = _measure(run, format_name, style)
        finally:
            if run.file.is_saved:
                state = "" if run.header.complete else " (incomplete)"
                listener.note(f"saved {output}{state}")
    return exit_code_of(report)


def exit_code_of(report: "Report") -> int:
    from ..report.model import FAILURES

    statuses = {result.status for result in report.results}
    if statuses & set(FAILURES):
        return exit_codes.FAILED
    if "ok" in statuses:
        return exit_codes.OK
    why = report.results[0].reason if report.results else "this shard holds no case"
    tell(f"nothing was measured: {why}")
    # The suite's other shards may still have something to measure.
    return exit_codes.OK if report.shards and report.shards.of > 1 else exit_codes.UNDECIDED


def _measure(run: "Run", format_name: str | None, style: "Style") -> "Report":
    from ..formats.views.summary import warning_lines
    from ..formats.writers import render, text
    from ..report.model import FAILURES

    has_banner = format_name == "text" or _has_classes(run.suite)
    pending, whole = text.heading(run.header.tag) if has_banner else "", []
    for group in run.groups():
        if format_name in (None, "text"):
            emit(pending + text.blocks(group, style))
            pending = ""
        whole += group if format_name == "html" else []
        for each in group:
            if each.status in FAILURES:
                tell(f"{each.status}: {each.name} [{each.variant}]: {each.reason}")
        for line in warning_lines(group):
            tell(f"warning: {line}")
    report = run.header.model_copy(update={"results": whole or run.summaries})
    if format_name == "json":
        for chunk in run.file.chunks():
            emit(chunk.decode())
    elif format_name != "text":
        emit(render(report, format_name or "table"))
    return report


def _has_classes(cases: Iterable["Case"]) -> bool:
    """operator_benchmark's banner and tag say nothing true of tests, models or statements."""
    return any(case.operator.source.kind in ("bundled", "file", "class") for case in cases)


def _list(paths: tuple[Path, ...], given: dict[str, Any], by_case: bool) -> int:
    from ..formats.writers.text import heading, listing
    from ..measure.measurement import start_measurement
    from ..measure.options import split_options
    from .progress import ConsoleListener

    with (
        ConsoleListener() as listener,
        start_measurement(*split_options(paths, given), listener, only_lists=True) as run,
    ):
        cases = [case for case in run.cases if case.can_run]
    if not cases:
        tell("warning: no selected case can run here")
    banner = heading(run.header.tag) if _has_classes(run.suite) else ""
    if by_case:
        emit(banner + listing("List of tests:", (case.name for case in cases)))
    else:
        operators = dict.fromkeys(case.operator.name for case in cases)
        emit(banner + listing("List of Operators to run:", operators))
    return exit_codes.OK


def new_report_path() -> Path:
    make_results_folder()
    return RESULTS / f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.json"
