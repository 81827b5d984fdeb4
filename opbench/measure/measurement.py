"""Measures one codebase on this machine, group by group."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from ..report.model import Result
from ..suite.case import Case
from ..suite.filters import accelerators_in
from ..suite.selection import Selection
from ..suite.shards import dealing_order
from ..worker.protocol import SAMPLE_US, ListUserFiles
from .codebase import Codebase
from .environment import add_provenance
from .jobs import Job
from .listener import Listener
from .options import as_request
from .plan import Finder, make_plans
from .process import Failure
from .pytests import fitted
from .sampler import Crew, Sampler, Slot, crews_for
from .settings import Settings

_START_SECONDS = 1.0


class Measurement:
    """The cases are chosen on construction; `groups` measures them."""

    def __init__(
        self,
        crew: Crew,
        selection: Selection,
        settings: Settings,
        listener: Listener,
        only_lists: bool,
    ) -> None:
        self._crew, self.settings, self._listener = crew, settings, listener
        (plan,) = make_plans(
            [Finder(crew[:1] if only_lists else crew, selection)], selection, listener
        )
        self.header, self.import_failures = plan.header, plan.import_failures
        self.suite, self.cases = plan.suite, plan.cases
        self.header.request = as_request(selection, settings)
        self._schedule = fitted(settings.schedule(), self.cases)
        for file, reason in plan.broken.items():
            listener.warn(f"cannot import {file}: {reason}")
        if namesake := next((case for case in self.cases if case.namesake > 1), None):
            listener.warn(
                f"different benchmarks share names, such as {namesake.name}; "
                f"the later ones are reported as the variant {namesake.label_of('torch')} and so on"
            )

    @property
    def result_count(self) -> int:
        return sum(len(case.variants) for case in self.cases)

    @property
    def _job_count(self) -> int:
        return self.result_count + sum(map(_has_limit, self.cases))

    def estimated_seconds(self) -> float:
        """Supposes short calls: finding out would take running them."""
        sampling = self._job_count * len(self._crew) * self._schedule.seconds(SAMPLE_US / 2)
        return max(sampling, self._schedule.shortest_group) + len(self._crew) * _START_SECONDS

    def unfinished_shards(self, count: int) -> list[int]:
        left = {case.suite_key for case in self.cases}
        keys = enumerate(dealing_order([self.suite]))
        return sorted({index % count + 1 for index, key in keys if key in left})

    def user_files(self) -> list[str]:
        """The files of the user's own that the selected benchmarks import."""
        try:
            for source in dict.fromkeys(case.operator.source for case in self.suite):
                self._crew[0].require(source)
            return self._crew[0].ask(ListUserFiles())
        except Failure as failure:
            raise InputError(f"cannot import the benchmarks again: {failure.reason}") from None

    def stop_workers(self) -> None:
        for worker in self._crew:
            worker.stop()

    def groups(self) -> Iterator[list[Result]]:
        if self.import_failures:
            yield self.import_failures
        self._listener.begin("measuring", self._job_count)
        sampler = Sampler([self._crew], self.settings, self._schedule, self._listener)
        shown = set()
        for group in sampler.measure(map(_slots_of, self.cases), with_peaks=True):
            jobs = [job for (job,) in group if job and job.variant is not None]
            limits = {job.case.key: job.best_us for (job,) in group if job and job.variant is None}
            add_provenance(self.header.environment, self._crew[0])
            for job in jobs:
                # The loop measures the CPU's memory, which says nothing of a device's.
                job.limit_us = None if job.is_on_device else limits.get(job.case.key)
                if job.printed.strip() and job.printed not in shown:
                    shown.add(job.printed)
                    self._listener.note(f"{job.case.name} [{job.variant}] printed:\n{job.printed}")
            yield [job.to_result(self.settings) for job in jobs]


@contextmanager
def start_measurement(
    selection: Selection, settings: Settings, listener: Listener, only_lists: bool = False
) -> Iterator[Measurement]:
    with crews_for([Codebase()], settings, settings.processes) as (crew,):
        yield Measurement(crew, selection, settings, listener, only_lists)


def _has_limit(case: Case) -> bool:
    is_on_cpu = not accelerators_in(case.params)
    return case.operator.declares_bytes and case.direction == "forward" and is_on_cpu


def _slots_of(case: Case) -> list[Slot]:
    limit = [Job(case, None)] if _has_limit(case) else []
    return [(job,) for job in (*(Job(case, variant) for variant in case.variants), *limit)]
