"""A run: one side, measured group by group."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ..report.model import Report, Result
from ..report.saving import ReportFile
from ..suite.benchmark import LIMIT
from ..suite.case import Case
from ..suite.catalogue import Catalogue
from ..suite.selection import Selection, read_suite, select_cases
from .discovery import discover
from .environment import add_provenance, describe_environment
from .jobs import Job
from .listener import Listener
from .options import split_options
from .process import Worker
from .sampler import Crew, Sampler, Slot, crews_for
from .schedule import SAMPLE_US, Schedule
from .settings import Settings
from .side import Side

_START_SECONDS = 1.0


class Run:
    """The cases are chosen on construction; `groups` measures them."""

    def __init__(
        self, crew: Crew, selection: Selection, settings: Settings, listener: Listener
    ) -> None:
        self._crew, self._settings, self._listener = crew, settings, listener
        catalogue = discover(crew[0], selection.paths)
        suite = read_suite(catalogue, selection, listener.warn)
        (self.cases,) = select_cases([suite], selection)
        self._schedule = Schedule.of_exactly(settings.rounds) if settings.rounds else Schedule()
        self.header = Report(
            complete=False,
            tag=",".join(selection.tag_filter),
            environment=describe_environment(self.cases, settings),
        )
        for file, reason in catalogue.broken.items():
            listener.warn(f"cannot import {file}: {reason}")
        self._failures = import_failures(catalogue, selection, settings.threads)
        restart_if_cluttered(crew[0], self.cases)

    @property
    def result_count(self) -> int:
        return sum(len(case.variants) for case in self.cases)

    @property
    def _job_count(self) -> int:
        return self.result_count + sum(case.operator.declares_bytes for case in self.cases)

    def estimated_seconds(self) -> float:
        """Supposes short calls: finding out would take running them."""
        sampling = self._job_count * len(self._crew) * self._schedule.seconds(SAMPLE_US / 2)
        return max(sampling, self._schedule.shortest_group) + len(self._crew) * _START_SECONDS

    def groups(self) -> Iterator[list[Result]]:
        if self._failures:
            yield self._failures
        self._listener.begin("measuring", self._job_count)
        sampler = Sampler([self._crew], self._settings, self._schedule, self._listener)
        for group in sampler.measure(map(_slots_of, self.cases)):
            jobs = [job for (job,) in group if job and job.variant != LIMIT]
            limits = {job.case.key: job.best_us for (job,) in group if job and job.variant == LIMIT}
            add_provenance(self.header.environment, self._crew[0])
            for job in jobs:
                job.facts["limit_us"] = limits.get(job.case.key)
                if job.printed.strip():
                    self._listener.note(f"{job.case.name} [{job.variant}] printed:\n{job.printed}")
            yield [job.to_result(self._settings.threads) for job in jobs]


@contextmanager
def start_run(selection: Selection, settings: Settings, listener: Listener) -> Iterator[Run]:
    with crews_for([Side()], settings, settings.processes) as (crew,):
        yield Run(crew, selection, settings, listener)


def run(
    *paths: str | os.PathLike[str], output: str | os.PathLike[str] | None = None, **options: Any
) -> Report:
    """Checks and times the benchmarks in `paths`, or the bundled ones.

    Options are named as the flags of `opbench run` are. The report is saved only to `output`.
    """
    selection, settings = split_options(paths, options)
    results: list[Result] = []
    with ExitStack() as stack:
        file = stack.enter_context(ReportFile(None if output is None else Path(output)))
        started = stack.enter_context(start_run(selection, settings, Listener()))
        for group in file.record(started.header, started.groups()):
            results += group
    return started.header.model_copy(update={"results": results})


def import_failures(catalogue: Catalogue, selection: Selection, threads: int) -> list[Result]:
    """What a broken file holds is unknown, so it is a failure unless all that was named is here."""
    if selection.operators and set(selection.operators) <= catalogue.operators.keys():
        return []
    return [
        Result(
            operator=Path(file).name,
            name=Path(file).name,
            params={"folder": Path(file).parent.name},
            variant="import",
            threads=threads,
            status="error",
            reason=f"cannot import {file}: {reason}",
        )
        for file, reason in catalogue.broken.items()
    ]


def restart_if_cluttered(worker: Worker, cases: list[Case]) -> None:
    """The worker that listed the files must not differ from the others by what it imported."""
    if worker.sources != {case.operator.source for case in cases}:
        worker.stop()


def _slots_of(case: Case) -> list[Slot]:
    limit = [Job(case, LIMIT, check="unchecked")] if case.operator.declares_bytes else []
    return [(job,) for job in (*(Job(case, variant) for variant in case.variants), *limit)]
