"""Times both sides' compilation in turns, each time with empty caches, for --compile-threshold."""

from contextlib import suppress
from itertools import cycle, islice

from ..analysis.compilations import judge_compile_time
from ..measure import pytests, steps
from ..measure.jobs import Job
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew
from ..report.comparison import Judgement
from ..worker.protocol import Release, TimeCompilation

_FEWEST_PAIRS, _MOST_PAIRS = 3, 12


def time_compilation(jobs: list[Job], crews: list[Crew], threshold: float) -> Judgement:
    """The workers have compiled the case before, so starting the compiler itself is left out."""
    found = Judgement(
        metric="compile_time", unit="seconds", before=None, after=None, verdict="inconclusive"
    )
    pairs: list[list[float]] = []
    with suppress(Failure):
        for workers in islice(cycle(zip(*crews, strict=True)), _MOST_PAIRS):
            order = -1 if len(pairs) % 2 else 1
            turns = list(zip(jobs, workers, strict=True))[::order]
            pairs.append([_cold_seconds(*turn) for turn in turns][::order])
            if len(pairs) >= _FEWEST_PAIRS:
                found = judge_compile_time(pairs, threshold)
                if found.verdict != "inconclusive":
                    break
    return found


def _cold_seconds(job: Job, worker: Worker) -> float:
    steps.require(job, worker)
    seconds = worker.ask(
        TimeCompilation(job.case.for_worker(), job.variant or ""), steps.COMPILE_GRACE
    )
    pytests.abandon(worker)
    worker.ask(Release())
    worker.take_output()
    return seconds
