"""Sets a timed case up once more, in a way that cannot change its results."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..measure import pytests, steps
from ..measure.jobs import Job
from ..measure.process import Failure, Worker
from ..worker.protocol import Release


@contextmanager
def revisiting(job: Job, worker: Worker) -> Iterator[Job]:
    """Yields a copy of the job, which takes any failure. `make_ready` sets it up."""
    if job.case.threads not in (None, worker.settings.threads):
        pytests.end(worker)
        worker.stop()
        worker.settings = replace(worker.settings, threads=job.case.threads)
    try:
        yield replace(job, series=[], call_us=0)
    except Failure:
        _release(worker)
        raise
    _release(worker)


def _release(worker: Worker) -> None:
    pytests.abandon(worker)
    with suppress(Failure):
        if worker.is_running:
            worker.ask(Release())
    worker.jobs = set()


def make_ready(job: Job, worker: Worker, cpu: int | None) -> None:
    """It also sets the job up again if a crash has taken the process."""
    if job.is_alive and job.number not in worker.jobs:
        steps.make_resident(job, worker, cpu)
    if not job.is_alive:
        raise Failure(job.status, str(job.reason))
