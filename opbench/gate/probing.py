"""Calls each slower case again under the probes, within one allowance of time for them all."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, cast

from ..analysis.why.causes import causes_of, needs_more_calls, unknown
from ..analysis.why.sides import Observed
from ..measure import pytests
from ..measure.codebase import Codebase
from ..measure.forks import ForkServers
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.machine import measuring_cpus
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew
from ..measure.settings import Settings
from ..report.comparison import Cause
from ..report.environment import Environment, versions_in
from ..worker.protocol import Clues, Instrument, Probe, TimeInterpreter
from .revisiting import make_ready, revisiting
from .trial import Trial

SECONDS = 60.0

_SECONDS_FOR_ONE_CASE = 30.0  # A case with long calls may take this much of it.
_SECONDS_TO_TEAR_DOWN = 10.0
_LONGEST_STEP, _SHORTEST_STEP = 0.02, 0.002
_STEPS_IN_A_CASE = 30
_PATIENCE_SECONDS, _PATIENCE_CALLS = 5, 20  # A probe that takes longer than both has hung.
# A case ends after the first of these rounds at which its cause is known. Asking after every round
# would give noise more chances to look like a cause.
_FEW_ROUNDS, _MORE_ROUNDS, _MOST_ROUNDS = 3, 10, 20
_SMALL_RATIO = 1.5  # Below this, a few rounds are too few.
_INTERPRETER_TURNS, _LEAST_DIFFERENCE = 25, 0.05
# The most telling come first, since long calls leave no time for all of them.
_TIMED: tuple[Instrument, ...] = ("usage", "operators", "libraries", "onednn")
_ONCE: tuple[Instrument, ...] = ("operands", "flushing", "allocations", "lines", "callers")


class _HurriedWorker(Worker):
    """No request outlasts the deadline, whatever it would otherwise be allowed."""

    deadline = 0.0

    def receive(self, grace: float = 0) -> Any:
        return super().receive(min(grace, self.deadline - time.monotonic() - self.settings.timeout))


@dataclass
class _Witness:
    """One side of the case that is being probed."""

    job: Job
    worker: _HurriedWorker
    facts: dict[str, str]
    clues: Clues = field(default_factory=lambda: Clues())

    def observed(self) -> Observed:
        return Observed(self.clues, self.facts)


class Prober:
    def __init__(
        self,
        codebases: Sequence[Codebase],
        environments: Sequence[Environment],
        settings: Settings,
        forks: ForkServers | None = None,
    ) -> None:
        self._workers = [_HurriedWorker(codebase, settings, forks=forks) for codebase in codebases]
        self._environments = environments
        self._deadline = time.monotonic() + SECONDS
        self._cpus = measuring_cpus()

    def explain(self, ratios: dict[Trial, float], minor: set[Trial], listener: Listener) -> None:
        """Gives each trial its causes, the slowest first within each thread count.

        The minor ones get the time that the others leave.
        """
        waiting = sorted(
            ratios, key=lambda it: (it in minor, it.jobs[0].case.threads or 0, -ratios[it])
        )
        listener.begin("looking for causes", len(waiting))
        try:
            for done, trial in enumerate(waiting):
                listener.working_on(trial.jobs[1].case.name)
                left = len(waiting) - done - (0 if trial in minor else len(minor))
                try:
                    trial.why = self._causes(trial, ratios[trial], left)
                except Exception as error:  # Nothing that goes wrong here may cost the verdicts.
                    trial.why = unknown(f"the search for it failed: {error}")
                listener.finish_group(1)
            for worker in self._workers:
                worker.deadline = time.monotonic() + _SECONDS_TO_TEAR_DOWN
                pytests.end(worker)
        finally:
            for worker in self._workers:
                worker.stop()

    def _causes(self, trial: Trial, ratio: float, cases_left: int) -> list[Cause]:
        out_of_time = unknown(f"the {SECONDS:g} s for finding causes did not suffice")
        # Setting up, warming up and the first probe each take a call.
        least_seconds = sum(job.set_up_seconds + 2 * job.call_us / 1e6 for job in trial.jobs)
        if time.monotonic() + least_seconds > self._deadline:
            return out_of_time
        with ExitStack() as stack:
            witnesses = []
            for job, worker, it in zip(trial.jobs, self._workers, self._environments, strict=True):
                worker.deadline = self._deadline
                copy = stack.enter_context(revisiting(job, worker))
                witnesses.append(_Witness(copy, worker, _facts(job, it)))
            try:
                self._gather(witnesses, ratio, cases_left)
            except Failure as failure:
                if not all(each.clues.get("usage") for each in witnesses):
                    if time.monotonic() >= self._deadline:
                        return out_of_time
                    return unknown(f"the extra calls failed: {failure}")
        return causes_of(ratio, *(each.observed() for each in witnesses))

    def _gather(self, witnesses: list[_Witness], ratio: float, cases_left: int) -> None:
        for each in witnesses:
            make_ready(each.job, each.worker, self._cpu)
        started = time.monotonic()
        fair_share = (self._deadline - started) / cases_left
        step = min(max(fair_share / _STEPS_IN_A_CASE, _SHORTEST_STEP), _LONGEST_STEP)
        calls_seconds = sum(each.job.call_us for each in witnesses) / 1e6
        useless: set[Instrument] = set()
        for round_number, instrument in _steps(witnesses, ratio):
            allowed = fair_share if round_number else max(fair_share, _SECONDS_FOR_ONE_CASE)
            is_late = time.monotonic() + calls_seconds > min(started + allowed, self._deadline)
            if is_late and witnesses[1].clues:
                return
            operands = witnesses[1].clues.get("operands")
            if instrument == "flushing" and not (operands and operands[0]["denormal"]):
                continue
            turns = witnesses[::-1] if round_number % 2 else witnesses
            if instrument not in useless and not self._probe(turns, instrument, step):
                useless.add(instrument)

    def _probe(self, witnesses: list[_Witness], instrument: Instrument, seconds: float) -> bool:
        """Returns whether both sides answered. One probe's failure costs only its own clue."""
        answers = []
        for each in witnesses:
            job, worker = each.job, each.worker
            make_ready(job, worker, self._cpu)
            patience = _PATIENCE_SECONDS + _PATIENCE_CALLS * job.call_us / 1e6
            worker.deadline = min(self._deadline, time.monotonic() + patience)
            try:
                request = Probe(job.number, self._cpu, instrument, job.call_us, seconds)
                answers.append(worker.ask(request))
            except Failure:
                if instrument == "usage":
                    raise
                return False
            finally:
                worker.deadline = self._deadline
        for each, answer in zip(witnesses, answers, strict=True):
            if answer is not None:
                cast(dict[str, list[object]], each.clues).setdefault(instrument, []).append(answer)
        return any(answer is not None for answer in answers)

    @property
    def _cpu(self) -> int | None:
        counts = (count for worker in self._workers for count in worker.thread_variables.values())
        return self._cpus[0] if self._cpus and max(counts) == 1 else None


def interpreter_ratio(crews: list[Crew]) -> float | None:
    """How much longer plain Python takes on head, if the sides' interpreters differ in speed."""
    if len({os.path.realpath(crew[0].codebase.python) for crew in crews}) == 1:
        return None
    request = TimeInterpreter()
    try:
        turns = [[crew[0].ask(request) for crew in crews] for _ in range(_INTERPRETER_TURNS)]
    except Failure:
        return None
    base, head = map(min, zip(*turns, strict=True))
    return round(head / base, 3) if abs(math.log(head / base)) > _LEAST_DIFFERENCE else None


def _steps(witnesses: list[_Witness], ratio: float) -> Iterator[tuple[int, Instrument]]:
    stops = (_MORE_ROUNDS,) if ratio < _SMALL_RATIO else (_FEW_ROUNDS, _MORE_ROUNDS)
    for number in range(_MOST_ROUNDS):
        if number in stops and not needs_more_calls(ratio, *(it.observed() for it in witnesses)):
            return
        yield from ((number, each) for each in (_TIMED if number else _TIMED + _ONCE))


def _facts(job: Job, environment: Environment) -> dict[str, str]:
    """What chooses the side's code, from the most specific to the least."""
    ran, versions = job.prepared["ran"] if job.prepared else {}, versions_in(environment)
    facts = {
        "the kernel's instruction set": ran.get("isa"),
        "the kernel's algorithm": ran.get("algorithm"),
        "the quantized engine": ran.get("engine"),
        "torch's instruction set": environment.get("cpu_capability"),
        **environment.get("variables", {}),
        **{name: versions.get(name) for name in ("torch", "numpy", "onnxruntime", "python")},
    }
    return {name: value for name, value in facts.items() if value is not None}
