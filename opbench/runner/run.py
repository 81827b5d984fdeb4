"""A whole run, for the command line and for Python: here or on a cluster, fresh or resumed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from ..formats.saving import ReportFile
from ..measure.listener import Listener
from ..measure.measurement import start_measurement
from ..report.model import Report, Result
from .classes import Source, as_paths
from .options import RunOptions, parse_run_options


class Run:
    """Entering it checks the input and chooses the cases; `groups` measures and saves them."""

    def __init__(self, options: RunOptions, listener: Listener) -> None:
        self._options, self._listener, self._stack = options, listener, ExitStack()
        self.file = ReportFile(options.output)
        self.summaries: list[Result] = []  # These are the results so far, without their samples.

    def __enter__(self) -> Self:
        options, listener = self._options, self._listener
        with ExitStack() as stack:
            stack.enter_context(self.file)
            options.op_bench_files.check(self.file.target)
            here = stack.enter_context(
                start_measurement(
                    options.selection, options.settings, listener, bool(options.cluster)
                )
            )
            self.header, self.suite, self._measure = here.header, here.suite, here.groups
            self._kept: list[Result] = []
            if options.resumption:
                self._kept = options.resumption.take_over(here, listener, bool(options.cluster))
            if options.cluster is not None:
                from .cluster import ClusterRun

                remote = ClusterRun(here, options.cluster, options.shards, listener)
                self._measure = stack.enter_context(remote).groups
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            if self.summaries:
                self._options.op_bench_files.write(self.summaries)

    def groups(self) -> Iterator[list[Result]]:
        for group in self.file.record(self.header, self._measured()):
            self.summaries += [result.without_samples() for result in group]
            yield group

    def _measured(self) -> Iterator[list[Result]]:
        if self._kept:
            yield self._kept
        kept = {result.identity for result in self._kept}
        for group in self._measure():  # a cluster's shard may hold finished cases too
            yield [result for result in group if result.identity not in kept]


def run(*paths: Source, output: str | os.PathLike[str] | None = None, **options: Any) -> Report:
    """Checks and times the benchmarks in `paths`, or the bundled ones. A path may be a class.

    Options are named as the flags of `opbench run` are. The report is saved only to `output`.
    """
    with as_paths(paths) as files:
        parsed = parse_run_options(files, None if output is None else Path(output), options)
        with Run(parsed, Listener()) as whole:
            results = [result for group in whole.groups() for result in group]
    return whole.header.model_copy(update={"results": results})
