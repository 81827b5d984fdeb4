"""A whole run, for the command line and for Python: here or on a cluster, fresh or resumed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..formats.op_bench_files import OpBenchFiles
from ..formats.saving import ReportFile
from ..measure.listener import Listener
from ..measure.measurement import start_measurement
from ..measure.options import split_options
from ..report.model import Report, Result
from .resume import Resumption


class Run:
    """Entering it checks the input and chooses the cases; `groups` measures and saves them."""

    def __init__(
        self,
        paths: tuple[Any, ...],
        output: Path | None,
        options: dict[str, Any],
        listener: Listener,
    ) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        names = [field.name for field in fields(OpBenchFiles) if field.name in options]
        self._op_bench_files = OpBenchFiles(**{name: options.pop(name) for name in names})
        self._cluster, self._shards = options.pop("cluster", None), options.pop("shards", None)
        if self._shards is not None and self._cluster is None:
            raise InputError("--shards is for --cluster; to run one shard here, give --shard I/N")
        self._resumption = None
        if "resume" in options:
            self._resumption = Resumption(resumed := Path(options.pop("resume")))
            paths, options = self._resumption.request(paths, options)
            output, self._shards = output or resumed, self._shards or self._resumption.shards
        self._selection, self.settings = split_options(paths, options)
        self._listener, self._stack = listener, ExitStack()
        self.file = ReportFile(output)
        self.summaries: list[Result] = []  # the results so far, without their samples

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.file)
            self._op_bench_files.check(self.file.target)
            self._run = stack.enter_context(
                start_measurement(self._selection, self.settings, self._listener)
            )
            self._kept: list[Result] = []
            if self._resumption:
                self._kept = self._resumption.take_over(
                    self._run, self._listener, bool(self._cluster)
                )
            self._measure = self._run.groups
            if self._cluster is not None:
                from .cluster import ClusterRun

                remote = ClusterRun(self._run, self._cluster, self._shards, self._listener)
                self._measure = stack.enter_context(remote).groups
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            if self.summaries:
                self._op_bench_files.write(self.summaries)

    @property
    def header(self) -> Report:
        return self._run.header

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


def run(
    *paths: str | os.PathLike[str], output: str | os.PathLike[str] | None = None, **options: Any
) -> Report:
    """Checks and times the benchmarks in `paths`, or the bundled ones.

    Options are named as the flags of `opbench run` are. The report is saved only to `output`.
    """
    with Run(paths, None if output is None else Path(output), options, Listener()) as running:
        results = [result for group in running.groups() for result in group]
    return running.header.model_copy(update={"results": results})
