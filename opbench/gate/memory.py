"""Measures both sides' memory after the timing, for --memory-threshold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace

from ..analysis.memory import judge_memory, memory_causes
from ..measure import steps
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.process import IMPORT_GRACE, Failure, Worker, ask_together
from ..measure.sampler import Crew
from ..report.comparison import Judgement
from ..worker.protocol import FindOwners, ImportModules, MeasureKept, MeasurePeak, WatchMemory
from .revisiting import revisiting
from .trial import Trial

_SECONDS, _SECONDS_FOR_A_SUSPECT = 2, 20
# Of two equal sides that are noisy, ten peaks of one are all above the other's once in 184,756.
_PEAKS, _PEAKS_OF_A_SUSPECT = 2, 10


class MemoryJudge:
    """Works in fresh processes, since a cache that the timing has filled would not be seen."""

    def __init__(
        self,
        fresh_pair: Callable[[], AbstractContextManager[list[Crew]]],
        modules: list[list[str]],
        threshold: float,
    ) -> None:
        self._fresh_pair, self._modules, self._threshold = fresh_pair, modules, threshold

    def judge(self, trials: Sequence[Trial], listener: Listener) -> list[Trial]:
        """Returns those that could not be measured."""
        unmeasured = self._visit("measuring memory", trials, self._measure, listener)
        grown = [trial for trial in trials if _grown_in(trial)]
        self._visit("looking for what allocated it", grown, self._explain, listener)
        return unmeasured

    def _visit(
        self,
        stage: str,
        trials: Sequence[Trial],
        action: Callable[[Trial, list[Worker], bool], None],
        listener: Listener,
    ) -> list[Trial]:
        """Putting inputs back would hide a leak into one, so it is only the second try."""
        listener.begin(stage, len(trials))
        failed = []
        with self._fresh_pair() as crews:
            for trial in trials:
                listener.working_on(trial.jobs[1].case.name)
                for restores in (
                    (False, True) if any(job.restores for job in trial.jobs) else (False,)
                ):
                    with suppress(Failure):
                        action(trial, [crew[0] for crew in crews], restores)
                        break
                else:
                    failed.append(trial)
                listener.finish_group(1)
        return failed

    def _measure(self, trial: Trial, workers: list[Worker], restores: bool) -> None:
        def judged(metric: str, before: list[int], after: list[int]) -> Judgement:
            return judge_memory(metric, before, after, self._threshold)

        with self._watched(trial, workers, restores, by_line=False) as jobs:
            asked = [MeasureKept(job.number, _SECONDS) for job in jobs]
            base, head = ask_together(workers, asked, IMPORT_GRACE)
            if judged("memory_growth", [base["growth"]], [head["growth"]]).verdict == "slower":
                head = workers[1].ask(
                    replace(asked[1], seconds=_SECONDS_FOR_A_SUSPECT), IMPORT_GRACE
                )
            before, after = _peaks(jobs, workers, _PEAKS)
            # One of base's peaks may hold something that happens only once, and must hide nothing.
            if judged("peak_memory", [min(before)], after).verdict == "slower":
                before, after = _peaks(jobs, workers, _PEAKS_OF_A_SUSPECT)
        trial.judgements += [
            judged("peak_memory", before, after),
            judged("held_memory", [base["held"]], [head["held"]]),
            judged("memory_growth", [base["growth"]], [head["growth"]]),
        ]

    def _explain(self, trial: Trial, workers: list[Worker], restores: bool) -> None:
        with self._watched(trial, workers, restores, by_line=True) as jobs:
            lines = ask_together(workers, [FindOwners(job.number) for job in jobs], IMPORT_GRACE)
        trial.other_causes += memory_causes(_grown_in(trial), *lines)

    @contextmanager
    def _watched(
        self, trial: Trial, workers: list[Worker], restores: bool, by_line: bool
    ) -> Iterator[list[Job]]:
        """Sets the case up on both sides, while they watch."""
        with ExitStack() as stack:
            sides = zip(trial.jobs, workers, strict=True)
            jobs = [stack.enter_context(revisiting(job, worker)) for job, worker in sides]
            if not all(worker.is_running for worker in workers):
                ask_together(workers, list(map(ImportModules, self._modules)), IMPORT_GRACE)
            for job, worker in zip(jobs, workers, strict=True):
                if not restores:
                    job.examined, job.restores = None, False
                if not (job.case.recorded and job.case.recorded.is_whole_model):
                    worker.require(job.case.operator.source)  # Loading a model builds it.
                worker.ask(WatchMemory(by_line), IMPORT_GRACE)
                steps.require(job, worker)
                steps.prepare(job, worker)
            yield jobs


def _peaks(jobs: list[Job], workers: list[Worker], times: int) -> list[list[int]]:
    asked = [MeasurePeak(job.number) for job in jobs]
    return list(map(list, zip(*(ask_together(workers, asked) for _ in range(times)), strict=True)))


def _grown_in(trial: Trial) -> list[str]:
    return [it.metric for it in trial.judgements if it.unit == "bytes" and it.verdict == "slower"]
