"""The controller's side of pytest tests. A worker holds one at a time, paused in its fixture."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from ..suite.case import Case
from ..suite.catalogue import Catalogue, Listing
from ..suite.listed import TEST_CLASS
from ..suite.selection import Selection
from ..suite.sources import pytest_source
from ..worker.protocol import EndTests, EnterTest, LeaveTest, ListTests, TestOutcome
from .jobs import Job
from .process import IMPORT_GRACE, Failure, Worker, attempt_together, unless_failed
from .schedule import Schedule


def collect(worker: Worker, selection: Selection, others: Sequence[Worker]) -> Catalogue:
    source = pytest_source(selection.paths, selection.keyword, selection.pytest_args)
    catalogue = Catalogue()
    shown = " ".join(map(str, selection.paths)) or "the tests"
    try:
        worker.load(source, others)
        found = worker.ask(ListTests(asdict(selection.filter)))
    except Failure as failure:
        printed = " ".join(failure.detail.split())[-500:]
        catalogue.broken[shown] = (
            failure.bad_input or f"pytest stopped: {printed or failure.reason}"
        )
        return catalogue
    catalogue.broken, catalogue.skipped = found["broken"], found["skipped"]
    catalogue.deselected = 0 if selection.keyword or selection.pytest_args else found["deselected"]
    file = str(next((path.resolve() for path in selection.paths), worker.codebase.cwd or "."))
    catalogue.listings.append(Listing(TEST_CLASS, source, file, found["cases"], found["tags"]))
    return catalogue


def with_skipped_tests(sides: list[list[Case]], catalogues: list[Catalogue]) -> list[list[Case]]:
    """A file that skips itself lists no tests, which must not look as if they were deleted."""
    return [
        own
        + [
            replace(case, operator=replace(case.operator, source=listing.source))
            for listing in catalogue.listings
            for other in sides
            for case in other
            if other is not own and case.name.startswith(tuple(catalogue.skipped))
        ]
        for own, catalogue in zip(sides, catalogues, strict=True)
    ]


def fitted(schedule: Schedule, cases: Sequence[Case]) -> Schedule:
    """Each test is a group of its own, and its inputs are made only once."""
    if not (cases and cases[0].operator.is_test):
        return schedule
    shortest_group = schedule.shortest_group / len(cases)
    return replace(schedule, shortest_group=shortest_group, share_for_set_ups=0)


def enter(job: Job, worker: Worker) -> None:
    if worker.test == job.case.name:
        return
    abandon(worker)
    worker.require(job.case.operator.source)
    if outcome := worker.ask(EnterTest(job.case.name, job.case.fingerprint), IMPORT_GRACE):
        job.test_outcome = outcome
        raise Failure(outcome["status"], str(outcome["reason"]), outcome["detail"])
    worker.test = job.case.name


def enter_together(turns: Sequence[tuple[Job, Worker]]) -> None:
    """Fixtures can take long. A failure is met again, and reported, by `enter`."""
    ready = [it for it in turns if not it[1].test and it[0].case.operator.source in it[1].sources]
    requests = [EnterTest(job.case.name, job.case.fingerprint) for job, _ in ready]
    outcomes = attempt_together([worker for _, worker in ready], requests, IMPORT_GRACE)
    for (job, worker), outcome in zip(ready, outcomes, strict=True):
        worker.test = job.case.name if outcome is None else None


def finish(turns: Sequence[tuple[int, Job, Worker]]) -> None:
    """The rest of the test, with its assertions, is the job's check."""
    requests = [LeaveTest([us / 1e6 for us in job.series[at].us]) for at, job, _ in turns]
    outcomes = attempt_together([worker for *_, worker in turns], requests, IMPORT_GRACE)
    for (_, job, worker), outcome in zip(turns, outcomes, strict=True):
        worker.test = None
        worker.take_output()
        try:
            if job.is_alive:
                _take(job, unless_failed(outcome))
        except Failure as failure:
            job.fail(failure)


def _take(job: Job, outcome: TestOutcome) -> None:
    job.test_outcome = outcome
    if outcome["status"] != "ok":
        raise Failure(outcome["status"], str(outcome["reason"]), outcome["detail"])


def abandon(worker: Worker) -> None:
    if worker.test:
        worker.test = None
        with suppress(Failure):
            worker.ask(LeaveTest([]), IMPORT_GRACE)


def end(worker: Worker) -> None:
    """Fixtures may have started servers or made files, which killing the worker would leave."""
    abandon(worker)
    if any(source.kind == "pytest" for source in worker.sources):
        with suppress(Failure):
            worker.ask(EndTests(), IMPORT_GRACE)
