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
    from ..formats.terminal import as_text
    from ..formats.views.blocks import Note
    from ..formats.views.grid import counted
    from ..formats.views.listing import listing_blocks
    from ..measure.jobs import Job
    from ..measure.measurement import start_measurement
    from ..measure.options import split_options
    from .progress import ConsoleListener

    selection, settings = split_options(paths, given)
    with (
        ConsoleListener() as listener,
        start_measurement(selection, settings, listener, only_lists=True) as run,
    ):
        cases = [
            (Job(case, case.variants[0]).identified(settings), case.tags, case.variants)
            for case in run.cases
        ]
    seconds = run.estimated_seconds()
    duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    estimate = (
        f"{counted(len(cases), 'case')}, {counted(run.result_count, 'result')}. "
        f"Estimated run time: about {duration}, more if set-up or calls are slow."
    )
    emit(as_text([*listing_blocks(cases), Note(estimate)]))
