"""Compares head's answer with base's, with or without a reference variant."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..janitor import scratch_folder
from ..measure.codebase import Codebase
from ..measure.discovery import load_together
from ..measure.jobs import Job
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew, crews_for
from ..measure.settings import Settings
from ..measure.steps import grace_for, require
from ..worker.protocol import Checked, Export, JudgeExport, is_blamed, passed, unchecked
from .trial import Trial

_NOT_REPEATED = "base does not repeat itself"
# A coin that each process tosses once must almost never come up alike in all of base's.
_MOST_WITNESSES = 12
_SECONDS_FOR_WITNESSES = 12


class OutputJudge:
    """Checksums settle most cases. Only where they differ is an answer sent to the other side."""

    def __init__(self, codebases: list[Codebase], settings: Settings, folder: Path) -> None:
        self._base, self._settings, self._folder = codebases[0], settings, folder
        self._trees = [tree for it in codebases for tree in (it.root, *it.foreign) if tree]
        self._suspects: dict[Trial, Checked] = {}

    def compare(self, trial: Trial, crews: list[Crew]) -> None:
        """A difference counts only after `confirm`."""
        try:
            verdict = self._verdict(trial, crews)
        except Failure:
            verdict = unchecked("the output cannot be sent between processes")
        if is_blamed(verdict):
            self._suspects[trial] = verdict
        else:
            trial.take_outputs(verdict)

    def confirm(self) -> None:
        """Blames head where fresh processes of base's all give base's first answer again."""
        deadline = time.monotonic() + _SECONDS_FOR_WITNESSES
        for _ in range(_MOST_WITNESSES // 2):
            if not self._suspects or time.monotonic() > deadline:
                break
            with crews_for([self._base], self._settings, 2) as (crew,):
                for trial in list(self._suspects):
                    base = trial.jobs[0]
                    load_together(crew, [base.case.operator.source])
                    if not self._is_repeated(base, crew):
                        trial.take_outputs(unchecked(_NOT_REPEATED))
                        del self._suspects[trial]
        for trial, verdict in self._suspects.items():
            trial.take_outputs(verdict)

    def _verdict(self, trial: Trial, crews: list[Crew]) -> Checked:
        base, head = trial.jobs
        old, new = base.examined, head.examined
        assert old and new
        if not (old["has_output"] or old["writes"]):
            return unchecked("it returns None")
        if not _have_equal_inputs(base, head):
            return unchecked("the inputs differ")
        is_equal = old["digest"] is not None and old["digest"] == new["digest"]
        if is_equal and old["writes"].items() <= new["writes"].items():
            return passed()
        # The two workers of a pair share their hash seed, so their sets have one order.
        for base_worker, head_worker in zip(*crews, strict=True):
            self._export(head, head_worker, base)
            verdict = self._judge(head, base, base_worker) or unchecked(_NOT_REPEATED)
            if not is_blamed(verdict):
                break
        self._file_of(head).unlink()
        if is_blamed(verdict):
            self._export(base, crews[0][0], base)
            if not self._is_repeated(base, crews[0][1:]):
                return unchecked(_NOT_REPEATED)
        return verdict

    def _is_repeated(self, base: Job, judges: Crew) -> bool:
        try:
            verdicts = (self._judge(base, base, judge) for judge in judges)
            return all(it and not is_blamed(it) for it in verdicts)
        except Failure:
            return False

    def _export(self, job: Job, worker: Worker, base: Job) -> None:
        assert job.variant and base.examined
        written, file = base.examined["written"], str(self._file_of(job))
        require(job, worker)
        worker.ask(Export(job.case.for_worker(), job.variant, written, file), grace_for(worker))
        worker.take_output()

    def _judge(self, job: Job, base: Job, judge: Worker) -> Checked | None:
        """Base's tolerance and `check` apply, so that a change cannot widen its own."""
        assert base.variant
        reference, file = base.case.operator.reference, str(self._file_of(job))
        trusted = reference if base.check == "passed" and base.variant != reference else None
        request = JudgeExport(base.case.for_worker(), base.variant, trusted, file, self._trees)
        require(base, judge)
        verdict = judge.ask(request, grace_for(judge))
        judge.take_output()
        return verdict

    def _file_of(self, job: Job) -> Path:
        return self._folder / str(job.number)


@contextmanager
def output_judge(codebases: list[Codebase], settings: Settings) -> Iterator[OutputJudge]:
    with scratch_folder() as folder:
        yield OutputJudge(codebases, settings, folder)


def notes_on(outputs: list[Checked]) -> list[str]:
    unsettled = (each for each in outputs if each["check"] == "unchecked" and not is_blamed(each))
    if not (reasons := Counter(each["reason"] for each in unsettled)):
        return []
    tally = "; ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
    counts = f"{reasons.total():,} of {len(outputs):,}"
    return [f"{counts} outputs could not be compared with base's: {tally}"]


def _have_equal_inputs(base: Job, head: Job) -> bool:
    """Head may rename the inputs, or add to them."""
    old, new = base.input_digests, head.input_digests
    return old.items() <= new.items() or sorted(map(str, old.values())) == sorted(
        map(str, new.values())
    )
