"""`opbench run`."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from .. import exit_codes
from . import options
from .console import emit, tell


@click.command("run")
@options.selection_options
@options.worker_options
@options.sampling_options
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    metavar="FILE",
    help="Where to save the JSON report.  [default: a new file in results/]",
)
@options.format_option(options.REPORT_FORMATS, default=None)
def run_command(
    paths: tuple[Path, ...], output: Path | None, format_name: str | None, **given: Any
) -> int:
    """Check and time the bundled benchmarks, or those in PATH."""
    from ..measure.options import split_options
    from ..measure.run import start_run
    from ..report.model import FAILURES, Result
    from ..report.saving import ReportFile
    from ..report.writers import render_report, text
    from .progress import ConsoleListener

    selection, settings = split_options(paths, given)
    streams_text = format_name in (None, "text")
    summaries: list[Result] = []
    with ReportFile(output or _new_report_path()) as file:
        try:
            with ConsoleListener() as listener, start_run(selection, settings, listener) as run:
                pending = text.heading(run.header.tag)
                for group in file.record(run.header, run.groups()):
                    if streams_text:
                        emit(pending + text.blocks(group))
                        pending = ""
                    summaries += [result.without_samples() for result in group]
                    for each in group:
                        if each.status in FAILURES:
                            tell(f"{each.status}: {each.name} [{each.variant}]: {each.reason}")
            if format_name == "json":
                for chunk in file.chunks():
                    emit(chunk.decode())
            elif format_name != "text":
                report = run.header.model_copy(update={"results": summaries})
                emit(render_report(report, format_name or "table"))
        finally:
            if file.is_saved:
                state = "" if run.header.complete else " (incomplete)"
                tell(f"saved {output or os.path.relpath(str(file.target))}{state}")

    statuses = {result.status for result in summaries}
    if statuses & set(FAILURES):
        return exit_codes.FAILED
    if "ok" not in statuses:
        tell(f"nothing was measured: {summaries[0].reason}")
        return exit_codes.UNDECIDED
    return exit_codes.OK


def _new_report_path() -> Path:
    return Path("results", f"{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}.json")
