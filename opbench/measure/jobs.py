"""A job is one variant of one case on one side. This takes it through the steps before timing."""

import itertools
import math
import statistics
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..report.model import Check, ProcessSamples, Result, Status
from ..suite.benchmark import REFERENCE
from ..suite.case import Case
from ..worker import protocol
from .process import IMPORT_GRACE, Failure, Worker
from .settings import Settings

_AFTERMATH_SECONDS = 0.002  # of setting up again: freeing the old inputs, and one batch
_COMPILE_GRACE = 300.0  # seconds on top of --timeout

_UNPREPARED = protocol.Prepared(inputs={}, ran={}, bytes_moved=None, compile_seconds=None)

_numbers = itertools.count()


@dataclass
class Series:
    """One process's samples of one job."""

    calls: int
    lead_in: bool
    us: list[float] = field(default_factory=list)
    every_call_us: list[float] = field(default_factory=list)
    metrics: dict[str, list[float]] = field(default_factory=dict)

    def add(self, sample: protocol.Sample) -> None:
        self.us.append(sample["us"])
        self.every_call_us.append(sample["every_call_us"])
        for name, value in sample["metrics"].items():
            self.metrics.setdefault(name, []).append(value)

    def to_record(self) -> ProcessSamples:
        return ProcessSamples(
            calls=self.calls,
            us=[_rounded(us) for us in self.us],
            mean_us=_rounded(statistics.fmean(self.every_call_us)),
            metrics={name: _rounded(statistics.median(own)) for name, own in self.metrics.items()},
        )


@dataclass(eq=False)
class Job:
    case: Case
    variant: str | None  # None stands for the loop that measures the case's bandwidth limit.
    number: int = field(default_factory=lambda: next(_numbers))
    status: Status = "ok"
    reason: str | None = None
    check: Check | None = None  # None until it has been looked at
    detail: str = ""
    printed: str = ""
    prepared: protocol.Prepared | None = None
    peak_bytes: int | None = None
    limit_us: float | None = None
    call_us: float = 0  # the warm-up's estimate
    effort: int = 1  # multiplies its samples
    lifetime: int = 1  # the fewest calls before it is set up again
    set_up_seconds: float = math.inf
    series: list[Series] = field(default_factory=list)

    @property
    def is_alive(self) -> bool:
        return self.status == "ok"

    @property
    def best_us(self) -> float | None:
        return min((_rounded(min(series.us)) for series in self.series), default=None)

    def fail(self, failure: Failure) -> None:
        self.status, self.reason, self.detail = failure.status, failure.reason, failure.detail
        self.series = []

    def to_result(self, settings: Settings) -> Result:
        assert self.variant is not None
        prepared = self.prepared or _UNPREPARED
        return Result(
            operator=self.case.operator.name,
            name=self.case.name,
            params=self.case.params,
            variant=self.case.label_of(self.variant),
            direction=self.case.direction,
            mode=settings.mode,
            threads=settings.threads,
            status=self.status,
            reason=self.reason,
            check=self.check or "unchecked",
            samples=[series.to_record() for series in self.series],
            tags=list(self.case.tags),
            threshold=self.case.threshold,
            only_variant=len(self.case.operator.variants) == 1,
            detail=self.detail or None,
            peak_bytes=self.peak_bytes,
            limit_us=self.limit_us,
            inputs={name: dict(facts) for name, facts in prepared["inputs"].items()},
            ran=prepared["ran"],
            bytes_moved=prepared["bytes_moved"],
            compile_seconds=prepared["compile_seconds"],
        )


def make_resident(job: Job, worker: Worker, cpu: int | None, no_reference: dict[Any, str]) -> None:
    """Sets the job up in the worker, checks it if no worker has, and warms it up.

    `no_reference` remembers, by case, why a reference gave no output.
    """
    case, least_calls = job.case, worker.settings.warmup_iterations or 0
    try:
        worker.require(case.operator.source)
        if job.check is None and (why := _get_expected(job, worker, no_reference)):
            job.check, job.reason = "unchecked", why
            worker.require(case.operator.source)  # the reference may have taken the process with it
        _prepare(job, worker)
        worker.jobs.add(job.number)
        if job.check is None:
            _check(job, worker)
        call_us = worker.ask(protocol.WarmUp(job.number, cpu, least_calls))
        job.call_us = min(job.call_us or call_us, call_us)
    except Failure as failure:
        job.fail(failure)
    job.printed = job.printed or worker.take_output()
    worker.take_output()


def set_up_again(job: Job, worker: Worker, cpu: int | None) -> None:
    """Gives a resident job new inputs. The process is warm, so one unrecorded batch is enough."""
    try:
        _prepare(job, worker)
        if (calls := job.series[0].calls) > 1:
            worker.ask(protocol.TakeSample(job.number, cpu, calls, lead_in=False))
    except Failure as failure:
        job.fail(failure)
    worker.take_output()


def measure_peak_memory(job: Job, worker: Worker) -> None:
    """After the samples, which it would slow. If it fails, they still stand."""
    with suppress(Failure):
        if job.is_alive and job.number in worker.jobs:
            job.peak_bytes = worker.ask(protocol.MeasurePeak(job.number))
    worker.take_output()


def _prepare(job: Job, worker: Worker) -> None:
    started = time.monotonic()
    request = protocol.Prepare(job.number, job.case.for_worker(), job.variant, job.check is None)
    prepared = worker.ask(request, 0 if worker.settings.mode == "eager" else _COMPILE_GRACE)
    if job.prepared:  # Only the first compilation is whole: later ones find its work in a cache.
        prepared["compile_seconds"] = job.prepared["compile_seconds"]
    job.prepared = prepared
    job.set_up_seconds = min(job.set_up_seconds, time.monotonic() - started + _AFTERMATH_SECONDS)


def _get_expected(job: Job, worker: Worker, no_reference: dict[Any, str]) -> str | None:
    """Returns why there is nothing to check against, if so."""
    case, is_eager = job.case, worker.settings.mode == "eager"
    if is_eager and REFERENCE not in case.operator.variants:
        return "there is no reference variant"
    if is_eager and len(case.operator.variants) == 1:
        return "there is no other variant"
    trusted = REFERENCE if REFERENCE in case.operator.variants else job.variant
    assert trusted is not None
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


def _check(job: Job, worker: Worker) -> None:
    checked = worker.ask(protocol.CheckOutput(), IMPORT_GRACE)
    job.check, job.reason = checked["check"], checked["reason"]
    if job.check == "failed" and job.variant == REFERENCE and worker.settings.mode == "eager":
        job.check, job.reason = "unchecked", f"the reference does not repeat itself: {job.reason}"
    if job.check == "failed":
        raise Failure("wrong", str(job.reason))


def _rounded(us: float) -> float:
    return float(f"{us:.6g}")
