"""Measures both sides' peak memory after the timing, for --memory-threshold."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from ..analysis.peaks import MEASUREMENTS, has_grown
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew
from ..worker.protocol import MeasurePeak
from .revisiting import make_ready, revisiting
from .trial import Trial

_SCREENING_MEASUREMENTS = 2


def measure_peaks(
    trials: Sequence[Trial],
    fresh_crews: Callable[[], AbstractContextManager[list[Crew]]],
    threshold: float,
    listener: Listener,
) -> None:
    """Those that seem to have grown are measured again, in fresh processes."""

    def measure(stage: str, chosen: Sequence[Trial], times: int) -> None:
        listener.begin(stage, len(chosen))
        with fresh_crews() as ((base_worker, *_), (head_worker, *_)):
            for trial in chosen:
                base, head = trial.jobs
                listener.working_on(head.case.name)
                before, after = _peaks(base, base_worker, times), _peaks(head, head_worker, times)
                trial.peaks = (before, after) if before and after else None
                listener.finish_group(1)

    measure("measuring peak memory", trials, _SCREENING_MEASUREMENTS)
    # One of base's peaks may hold something that happens only once, which must hide no growth.
    suspects = [
        it for it in trials if it.peaks and has_grown([min(it.peaks[0])], it.peaks[1], threshold)
    ]
    measure("confirming peak memory", suspects, MEASUREMENTS)
    for trial in suspects:
        trial.has_peak_grown = bool(trial.peaks and has_grown(*trial.peaks, threshold))


def _peaks(job: Job, worker: Worker, times: int) -> list[int]:
    with revisiting(job, worker) as copy, suppress(Failure):
        make_ready(copy, worker, None)
        worker.ask(MeasurePeak(copy.number))  # The first may hold the profiler's own start.
        return [worker.ask(MeasurePeak(copy.number)) for _ in range(times)]
    return []
