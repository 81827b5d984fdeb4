"""Takes short samples in turns: every round visits every job in every process, one at a time."""

import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain

from ..suite.case import Case
from ..worker.protocol import AskFreeDeviceShare, Release, TakeSample
from . import pytests, steps
from .codebase import Codebase
from .discovery import load_together
from .forks import ForkServers
from .jobs import Job, Series
from .listener import Listener
from .machine import measuring_cpus
from .process import MIB, Failure, Worker, attempt_together
from .schedule import Schedule, takes_part
from .settings import Settings

# The same variant of the same case on each side; None where a side lacks it.
Slot = tuple[Job | None, ...]
Crew = list[Worker]

# Sides that differ by less than this use one batch size, so that their samples are alike.
_SHARED_BATCH_RATIO = 3
_LEAST_FREE_ON_DEVICE = 0.5
_FEWEST_SAMPLES = 4  # A low effort leaves each side its turn to go first, on each of two CPUs.


@contextmanager
def crews_for(
    codebases: Sequence[Codebase], settings: Settings, size: int, forks: ForkServers | None = None
) -> Iterator[list[Crew]]:
    """The workers at one index share a hash seed, so that their sets have the same order."""
    # The first lists the cases, and its seed is fixed so that they keep their names.
    seeds = (
        forks.hash_seeds(size) if forks else [1, *(secrets.randbits(32) for _ in range(size - 1))]
    )
    crews = [[Worker(each, settings, seed, forks) for seed in seeds] for each in codebases]
    with ExitStack() as stack:
        for worker in chain(*crews):
            stack.callback(worker.stop)
            worker.start_server()
        yield crews
        for worker in chain(*crews):
            pytests.end(worker)


class Sampler:
    """With several sides, the workers at one index in each crew take their turns back to back."""

    def __init__(
        self,
        crews: list[Crew],
        settings: Settings,
        schedule: Schedule,
        listener: Listener,
        on_examined: Callable[[Slot], None] = lambda _: None,
    ) -> None:
        self._on_examined = on_examined
        self._crews, self._settings = crews, settings
        self._schedule, self._listener = schedule, listener
        self._workers = [worker for crew in crews for worker in crew]
        self._cpus_for_one_thread: Sequence[int | None] = measuring_cpus() or [None]
        self._waiting: list[list[Slot]] = []  # A case that did not fit the last group waits here.
        self._no_reference: steps.NoReference = {}

    def measure(
        self, cases: Iterator[list[Slot]], with_peaks: bool = False
    ) -> Iterator[list[Slot]]:
        """Yields each group of cases when it is done. A case's slots stay in one group."""
        while group := self._next_group(cases):
            while not (self._sample(group) and self._look_back(group, with_peaks)):
                self._make_resident(group)
            self._finish_tests(group)
            self._release()
            self._no_reference.clear()
            self._listener.finish_group(len(group))
            yield group

    @property
    def _cpus(self) -> Sequence[int | None]:
        counts = (count for crew in self._crews for count in crew[0].thread_variables.values())
        return self._cpus_for_one_thread if max(counts) == 1 else [None]

    def _next_group(self, cases: Iterator[list[Slot]]) -> list[Slot]:
        group: list[Slot] = []
        before: list[int] = []
        waiting, self._waiting = self._waiting, []
        for slots in chain(waiting, cases):
            case = case_in(slots[0])
            if group and case.threads != case_in(group[0]).threads:
                self._waiting = [slots]
                break
            is_eager = self._settings.mode == "eager"
            self._listener.working_on(case.name, "setting up" if is_eager else "compiling")
            self._use_threads(case.threads or self._settings.threads)
            self._load(slots)
            before = before or [worker.memory() for worker in self._workers]
            self._make_resident(slots)
            group += slots
            grown = max(w.memory() - was for w, was in zip(self._workers, before, strict=True))
            is_full = grown >= self._settings.group_memory * MIB or len(group) >= 1000
            is_long = self._seconds(group) >= self._schedule.longest_group
            # Dynamo is reset between groups, so that one case's compilation changes no other's.
            is_alone = any(job.compilation for it in slots for job in _alive(it))
            is_alone |= case.operator.is_test or bool(
                case.recorded and case.recorded.is_whole_model
            )
            if is_full or is_long or is_alone or self._is_device_full(slots):
                break
        return group

    def _use_threads(self, count: int) -> None:
        """BLAS and OpenMP read their counts only once, so another count takes new processes."""
        for worker in self._workers:
            if worker.settings.threads != count:
                pytests.end(worker)
                worker.stop()
                worker.settings = replace(worker.settings, threads=count)

    def _load(self, slots: list[Slot]) -> None:
        for side, crew in enumerate(self._crews):
            jobs = (slot[side] for slot in slots)
            load_together(crew, {job.case.operator.source for job in jobs if job and job.is_alive})

    def _turns(self, slot: Slot) -> Iterator[tuple[int, Job, Worker]]:
        for index in range(len(self._crews[0])):
            for job, crew in zip(slot, self._crews, strict=True):
                if job and job.is_alive:
                    yield index, job, crew[index]

    def _make_resident(self, slots: list[Slot]) -> None:
        """All are examined first, since that may discard the compiled code of the others."""
        for slot in slots:
            turns = ((job, worker) for index, job, worker in self._turns(slot) if index == 0)
            if new := [it for it in turns if it[0].variant is not None and not it[0].examined]:
                for job, worker in new:
                    steps.examine(job, worker, self._no_reference)
                self._on_examined(slot)
        for slot in slots:
            if any(job.restores for job in _alive(slot)):
                self._restore_inputs(slot)
            if any(job.compilation for job in _alive(slot)):
                self._listener.working_on(case_in(slot).name, "compiling")
            # A class's set-up may write to a fixed file, and a test is used to xdist.
            if any(job.compilation or job.case.operator.is_test for job in _alive(slot)):
                steps.prepare_together([(job, worker) for _, job, worker in self._turns(slot)])
            for _, job, worker in self._turns(slot):
                if job.number not in worker.jobs:
                    steps.make_resident(job, worker, self._cpus[0])

    def _restore_inputs(self, slot: Slot) -> None:
        """Both sides of a gate must be timed on the same input."""
        for job in _alive(slot):
            if job.changed_inputs and not job.restores:
                job.restores, job.call_us = True, 0
                for worker in self._workers:
                    worker.jobs.discard(job.number)

    def _look_back(self, group: list[Slot], with_peaks: bool) -> bool:
        """Returns False if the samples of some job have turned out to be of decayed inputs."""
        is_sound = True
        for slot in group:
            for index, job, worker in self._turns(slot):
                if index == 0 and job.variant is not None:
                    if with_peaks:
                        steps.measure_peak_memory(job, worker)
                    if steps.reexamine(job, worker):
                        self._restore_inputs(slot)
                        is_sound = False
        # A check that ended the worker took the other jobs' instances, and their checks, with it.
        unchecked = (job for slot in group for job in _alive(slot) if job.examined)
        return is_sound and all(job.is_reexamined for job in unchecked)

    def _finish_tests(self, group: list[Slot]) -> None:
        pytests.finish([turn for slot in group for turn in self._turns(slot) if turn[2].test])
        for worker in self._workers:
            pytests.abandon(worker)

    def _is_device_full(self, slots: list[Slot]) -> bool:
        """All the workers share one card, and half of it is left for the next case."""
        for _, job, worker in (turn for slot in slots for turn in self._turns(slot)):
            if job.is_on_device and worker.is_running:
                with suppress(Failure):
                    return worker.ask(AskFreeDeviceShare()) < _LEAST_FREE_ON_DEVICE
        return False

    def _seconds(self, group: list[Slot]) -> float:
        per_process = sum(self._schedule.seconds(job.call_us) for s in group for job in _alive(s))
        return per_process * len(self._crews[0])

    def _sample(self, group: list[Slot]) -> bool:
        """Returns False if a worker was lost. Its successor may differ, so all start again."""
        if any(job.number not in w.jobs for slot in group for _, job, w in self._turns(slot)):
            return False
        busy = [worker for worker in self._workers if worker.jobs]
        stretch = self._schedule.stretch(self._seconds(group) or math.inf)
        plans = [(slot, *self._start_series(slot, stretch)) for slot in group if _alive(slot)]
        rounds = max((samples for _, samples, _ in plans), default=0)
        for round_number in range(rounds):
            for slot, samples, set_ups in plans:
                if round_number and takes_part(round_number - 1, rounds, set_ups):
                    for _, job, worker in self._turns(slot):
                        steps.set_up_again(job, worker, self._cpus[0])
                if takes_part(round_number, rounds, samples):
                    self._take_turns(slot)
                if not all(worker.is_running for worker in busy):
                    return False
            self._listener.advance(len(group) * (round_number + 1) / rounds)
        return True

    def _start_series(self, slot: Slot, stretch: float) -> tuple[int, int]:
        """Returns the number of samples and of set-ups for each process."""
        jobs = _alive(slot)
        slowest = max(job.call_us for job in jobs)
        for job in jobs:
            is_alike = slowest < _SHARED_BATCH_RATIO * job.call_us
            batch = self._schedule.batch_for(slowest if is_alike else job.call_us)
            job.series = [Series(*batch) for _ in self._crews[0]]
        usual = self._schedule.samples(slowest)
        samples = max(math.floor(usual * max(stretch, jobs[0].effort)), min(usual, _FEWEST_SAMPLES))
        if any(job.compilation for job in jobs):  # Another instance might count as a recompile.
            return samples, 1
        set_up_seconds = max(job.set_up_seconds for job in jobs)
        return samples, self._schedule.set_ups(samples, slowest, set_up_seconds, jobs[0].lifetime)

    def _take_turns(self, slot: Slot) -> None:
        turns = list(self._turns(slot))
        taken = len(turns[0][1].series[0].us) if turns else 0
        # AB, BA on one CPU, then the same on the next: no side is always first, and a CPU with
        # a busy neighbour spoils only some of the samples.
        cpu = self._cpus[taken // 2 % len(self._cpus)]
        collects = any(job.collects for job in _alive(slot))
        for index, job, worker in reversed(turns) if taken % 2 else turns:
            if not job.is_alive:
                continue
            series = job.series[index]
            with steps.working_on(job, worker):
                sample = worker.ask(
                    TakeSample(job.number, cpu, series.calls, series.lead_in, collects)
                )
                series.add(sample)
                job.has_compiled_in_a_sample |= sample["has_compiled"]

    def _release(self) -> None:
        running = [worker for worker in self._workers if worker.is_running]
        answers = attempt_together(running, [Release()] * len(running))
        for worker, answer in zip(running, answers, strict=True):
            if isinstance(answer, Failure):
                worker.stop()
        for worker in self._workers:
            worker.jobs, worker.expected = set(), None


def case_in(slot: Slot) -> Case:
    return next(job.case for job in slot if job)


def _alive(slot: Slot) -> list[Job]:
    return [job for job in slot if job and job.is_alive]
