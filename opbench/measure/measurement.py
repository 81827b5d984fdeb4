"""A run: one side, measured group by group."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..report.model import Report, Result, Shards
from ..suite.benchmark import LIMIT
from ..suite.case import Case
from ..suite.catalogue import Catalogue
from ..suite.selection import Selection, read_suite, select_cases
from ..suite.shards import cut, dealing_order, fingerprint
from ..worker.timing import SAMPLE_US
from .discovery import discover
from .environment import add_provenance, describe_environment
from .jobs import Job
from .listener import Listener
from .options import as_request
from .process import Failure, Worker
from .sampler import Crew, Sampler, Slot, crews_for
from .settings import Settings
from .side import Side

IMPORT_VARIANT = "import"  # of the result that stands for a file that would not import

_START_SECONDS = 1.0


class Measurement:
    """The cases are chosen on construction; `groups` measures them."""

    def __init__(
        self, crew: Crew, selection: Selection, settings: Settings, listener: Listener
    ) -> None:
        self._crew, self.settings, self._listener = crew, settings, listener
        catalogue = discover(crew[0], selection)
        suite = read_suite(catalogue, selection, listener.warn)
        whole = select_cases([suite], selection)
        (self.cases,), shards = own_share(whole, selection)
        self._suite, self._schedule = whole, settings.schedule()
        self.header = Report(
            complete=False,
            tag=tag_of(selection),
            environment=describe_environment(whole[0], settings),
            request=as_request(selection, settings),
            shards=shards,
        )
        for file, reason in catalogue.broken.items():
            listener.warn(f"cannot import {file}: {reason}")
        if namesake := next((case for case in self.cases if case.namesake > 1), None):
            listener.warn(
                f"different benchmarks share names, such as {namesake.name}; "
                f"the later ones are reported as the variant {namesake.label_of('torch')} and so on"
            )
        self.import_failures = import_failures(catalogue, selection, settings.threads)
        add_provenance(self.header.environment, crew[0])
        restart_if_cluttered(crew[0], self.cases)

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

    @property
    def suite(self) -> list[Case]:
        """Every case, of every shard, finished or not."""
        return self._suite[0]

    def unfinished_shards(self, count: int) -> list[int]:
        left = {case.key for case in self.cases}
        keys = enumerate(dealing_order(self._suite))
        return sorted({index % count + 1 for index, key in keys if key in left})

    def user_files(self) -> list[str]:
        """Those that the selected benchmarks import."""
        try:
            for source in dict.fromkeys(case.operator.source for case in self._suite[0]):
                self._crew[0].require(source)
            return list(self._crew[0].ask("user_files"))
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
            jobs = [job for (job,) in group if job and job.variant != LIMIT]
            limits = {job.case.key: job.best_us for (job,) in group if job and job.variant == LIMIT}
            add_provenance(self.header.environment, self._crew[0])
            for job in jobs:
                job.facts["limit_us"] = limits.get(job.case.key)
                if job.printed.strip() and job.printed not in shown:
                    shown.add(job.printed)
                    self._listener.note(f"{job.case.name} [{job.variant}] printed:\n{job.printed}")
            yield [job.to_result(self.settings) for job in jobs]


@contextmanager
def start_measurement(
    selection: Selection, settings: Settings, listener: Listener
) -> Iterator[Measurement]:
    with crews_for([Side()], settings, settings.processes) as (crew,):
        yield Measurement(crew, selection, settings, listener)


def own_share(
    sides: list[list[Case]], selection: Selection
) -> tuple[list[list[Case]], Shards | None]:
    if (shard := selection.shard) is None:
        return sides, None
    return cut(sides, shard), Shards(of=shard.of, numbers=[shard.number], suite=fingerprint(sides))


def tag_of(selection: Selection) -> str:
    return "None" if selection.filter.test_name else ",".join(selection.filter.tag_filter)


def import_failures(catalogue: Catalogue, selection: Selection, threads: int) -> list[Result]:
    """What a broken file holds is unknown, so it is a failure unless all that was named is here."""
    keep, is_later_shard = selection.filter, selection.shard and selection.shard.number > 1
    has_all_named = keep.operators and set(keep.operators) <= set(catalogue.operator_names())
    if has_all_named or keep.test_name or is_later_shard:
        return []
    return [
        Result(
            operator=Path(file).name,
            name=Path(file).name,
            params={"folder": Path(file).parent.name},
            variant=IMPORT_VARIANT,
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


def _has_limit(case: Case) -> bool:
    return case.operator.declares_bytes and case.direction == "forward"


def _slots_of(case: Case) -> list[Slot]:
    limit = [Job(case, LIMIT, check="unchecked")] if _has_limit(case) else []
    return [(job,) for job in (*(Job(case, variant) for variant in case.variants), *limit)]
