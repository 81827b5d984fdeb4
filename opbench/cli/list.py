"""`opbench list`."""

from pathlib import Path
from typing import Any

import click

from . import op_bench_options, options
from .console import emit


@click.command("list", cls=op_bench_options.CommandWithSwitches)
@options.selection_options
@options.worker_options
@options.sampling_options
@options.shard_option
@op_bench_options.filter_options
def list_command(paths: tuple[Path, ...], **given: Any) -> None:
    """Show the cases that `run` would measure, and about how long it would take."""
    from ..formats.views.grid import aligned
    from ..formats.views.summary import case_title
    from ..measure.jobs import Job
    from ..measure.measurement import start_measurement
    from ..measure.options import split_options
    from .progress import ConsoleListener

    selection, settings = split_options(paths, given)
    with (
        ConsoleListener() as listener,
        start_measurement(selection, settings, listener, only_lists=True) as run,
    ):
        rows = [
            [
                case_title(Job(case, case.variants[0]).identified(settings)),
                ",".join(case.tags),
                ",".join(case.variants),
            ]
            for case in run.cases
        ]
    seconds = run.estimated_seconds()
    duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    emit(aligned([["case", "tags", "variants"], *rows], numeric=()))
    emit(
        f"\n{len(rows):,} cases, {run.result_count:,} results. "
        f"Estimated run time: about {duration}, more if set-up or calls are slow.\n"
    )
