"""The steps that a job takes in a worker before and after its samples."""

import math
import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from ..worker import protocol
from . import pytests
from .jobs import Job
from .process import IMPORT_GRACE, Failure, Worker, ask_together
from .schedule import LEAD_IN_LIMIT_US

_AFTERMATH_SECONDS = 0.002  # Setting up again also frees the old inputs, and runs one batch.
COMPILE_GRACE = 300.0  # These seconds come on top of --timeout.

NoReference = dict[Hashable, str]  # It remembers, by case, why a reference gave no output.


@contextmanager
def working_on(job: Job, worker: Worker, keeps_prints: bool = False) -> Iterator[None]:
    """Charges the time to the job, and makes a failure its result."""
    started = time.monotonic()
    try:
        yield
    except Failure as failure:
        job.fail(failure)
    printed = worker.take_output()
    job.printed = job.printed or (printed if keeps_prints else "")
    job.seconds += time.monotonic() - started


def require(job: Job, worker: Worker) -> None:
    """Gives the worker the class of the job's case."""
    if job.case.operator.is_test:
        pytests.enter(job, worker)
    else:
        worker.require(job.case.operator.source)


def examine(job: Job, worker: Worker, no_reference: NoReference) -> None:
    """Sets a new job up and looks into its first call."""
    with working_on(job, worker, keeps_prints=True):
        require(job, worker)
        why_unchecked = _get_expected(job, worker, no_reference)
        require(job, worker)  # The reference may have ended the process.
        is_in_gate = worker.codebase.root is not None
        prepare(job, worker, is_first=True, is_compared=is_in_gate or not why_unchecked)
        if is_in_gate:
            job.input_digests = worker.ask(protocol.DigestInputs())
        job.examined = found = worker.ask(protocol.Examine(not why_unchecked), grace_for(worker))
        job.check, job.reason = found["check"], found["reason"] or why_unchecked
        job.restores, job.cautions = found["changes_its_time"], found["warnings"]
        is_trusted = job.variant == job.case.operator.reference and worker.settings.mode == "eager"
        if protocol.is_blamed(found) and is_trusted:
            job.check, job.cautions = "unchecked", []
            job.reason = f"the reference does not repeat itself: {job.reason}"
        if job.check == "failed":
            raise Failure("wrong", str(job.reason))
        if not found["is_spoiled"]:
            worker.prepared.add(job.number)


def make_resident(job: Job, worker: Worker, cpu: int | None) -> None:
    with working_on(job, worker, keeps_prints=True):
        if job.number not in worker.prepared:
            require(job, worker)
            prepare(job, worker)
        worker.jobs.add(job.number)
        worker.prepared.discard(job.number)
        least_calls = max(worker.settings.warmup_iterations or 0, job.calls_to_settle)
        is_long = job.call_us > LEAD_IN_LIMIT_US and not (least_calls or job.is_on_device)
        if is_long and job.case.operator.is_test:
            return  # Its time is known, and its fixture and its set-up have each made a call.
        grace = COMPILE_GRACE if job.compilation else 0
        warmed = worker.ask(protocol.WarmUp(job.number, cpu, least_calls), grace)
        job.call_us = min(job.call_us or math.inf, warmed["call_us"])
        job.is_bound_by_launches = warmed["is_bound_by_launches"]
        job.collects = warmed["collects"] if job.collects is None else job.collects


def set_up_again(job: Job, worker: Worker, cpu: int | None) -> None:
    """Gives a resident job new inputs. The process is warm, so one unrecorded batch is enough."""
    with working_on(job, worker):
        prepare(job, worker)
        if (calls := job.series[0].calls) > 1:
            worker.ask(protocol.TakeSample(job.number, cpu, calls, lead_in=False))


def measure_peak_memory(job: Job, worker: Worker) -> None:
    """It comes after the samples, which it would slow. If it fails, the job goes without."""
    try:
        if job.is_alive and job.number in worker.jobs and not job.has_failed_peak:
            job.peak_bytes = worker.ask(protocol.MeasurePeak(job.number))
    except Failure:
        # A crash has the group measured again, so trying once more would never end.
        job.has_failed_peak = True
    worker.take_output()


def reexamine(job: Job, worker: Worker) -> bool:
    """Checks the later calls. Returns whether its inputs decayed, which voids its samples."""
    if job.is_reexamined or not job.examined or job.number not in worker.jobs:
        return False
    trusted = trusted_variant(job, worker) if job.check == "passed" else None
    if trusted == job.variant and worker.settings.mode == "eager":
        trusted = None
    job.is_reexamined = True
    with working_on(job, worker):
        if trusted or (job.changed_inputs and not job.restores):
            request = protocol.Reexamine(
                job.number, trusted, job.examined["digest"], bool(job.examined["writes"])
            )
            found = worker.ask(request, grace_for(worker))
            job.examined["left_out"] += found["left_out"]
            if caution := found["side_effect"]:
                job.check, job.reason = "unchecked", "its later calls write other values"
                job.cautions.append(caution)
            if found["fault"]:
                job.check = "failed"
                raise Failure("wrong", found["fault"])
            return found["has_decayed"]
    return False


def trusted_variant(job: Job, worker: Worker) -> str | None:
    """Compiled code without a reference is checked against the same variant, run eagerly."""
    return job.case.operator.reference or (None if worker.settings.mode == "eager" else job.variant)


def grace_for(worker: Worker) -> float:
    """The seconds beyond --timeout for a check, which may import, set up and compile again."""
    return IMPORT_GRACE + (0 if worker.settings.mode == "eager" else COMPILE_GRACE)


def prepare(job: Job, worker: Worker, is_first: bool = False, is_compared: bool = False) -> None:
    started = time.monotonic()
    prepared = worker.ask(
        _request_to_prepare(job, is_first, is_compared), _grace_to_prepare(job, worker)
    )
    if job.prepared:  # Only the first compilation is whole: later ones find its work in a cache.
        prepared["compile_seconds"] = job.prepared["compile_seconds"]
    job.prepared = prepared
    job.set_up_seconds = min(job.set_up_seconds, time.monotonic() - started + _AFTERMATH_SECONDS)


def prepare_together(turns: list[tuple[Job, Worker]]) -> None:
    """Compiling and fixtures take long, and nothing is timed meanwhile. Failures show up later."""
    lacking = [(job, it) for job, it in turns if job.number not in it.jobs | it.prepared]
    if not lacking:
        return
    with working_on(*lacking[0]), suppress(Failure):
        pytests.enter_together([it for it in lacking if it[0].case.operator.is_test])
        for job, worker in lacking:
            require(job, worker)
        requests = [_request_to_prepare(job) for job, _ in lacking]
        grace = sum(_grace_to_prepare(*it) for it in lacking)
        ask_together([worker for _, worker in lacking], requests, grace)
        for job, worker in lacking:
            worker.prepared.add(job.number)
            worker.take_output()


def _request_to_prepare(
    job: Job, is_first: bool = False, is_compared: bool = False
) -> protocol.Prepare:
    case = job.case.for_worker()
    return protocol.Prepare(
        job.number, case, job.variant, is_first, is_compared, job.changed_inputs, job.restores
    )


def _grace_to_prepare(job: Job, worker: Worker) -> float:
    return COMPILE_GRACE if job.compilation or worker.settings.mode != "eager" else 0


def _get_expected(job: Job, worker: Worker, no_reference: NoReference) -> str | None:
    """Returns why there is nothing to check against, if so."""
    case, trusted = job.case, trusted_variant(job, worker)
    if trusted is None and case.operator.is_test:
        return "only the test's own assertions check it"
    if trusted is None:
        return "there is no reference variant"
    if worker.settings.mode == "eager" and len(case.operator.variants) == 1:
        return "there is no other variant"
    key = (worker.codebase, case.key, trusted)
    if worker.expected != key and key not in no_reference:
        try:
            worker.ask(protocol.Expect(case.for_worker(), trusted))
            worker.expected = key
        except Failure as failure:
            worker.expected = None
            no_reference[key] = f"the reference gave no output: {failure.reason}"
        worker.take_output()
    return no_reference.get(key)
