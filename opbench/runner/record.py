"""`opbench record`: records a model, times it, and saves the suite."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..formats.views.grid import show_time
from ..janitor import scratch_folder
from ..measure.codebase import Codebase
from ..measure.jobs import Job
from ..measure.listener import Listener
from ..measure.process import Failure
from ..measure.recording import record_in, whole_model_case, write_calls
from ..measure.sampler import Crew, Sampler, Slot, crews_for
from ..measure.settings import Settings
from ..suite.case import Case
from ..suite.recorded import CALLS_FILE, VALUES_SUFFIX
from ..suite.recorded.paths import ModelPath
from ..suite.recorded.reading import open_suite

if TYPE_CHECKING:
    from ..suite.recorded.layout import Recording

_SECONDS_PER_SERIES = 1.0  # A model's call is long, and the usual time would give it 3 samples.


def record_suite(
    model: ModelPath,
    folder: Path,
    backward: bool,
    all_values: bool,
    settings: Settings,
    listener: Listener,
) -> "Recording":
    """An earlier suite in the folder is replaced only when the new one is whole."""
    case = whole_model_case(model, backward)
    _require_own_folder(folder)
    home = next(each for each in (folder, *folder.resolve().parents) if each.exists())
    try:
        with (
            scratch_folder(".opbench-", home) as scratch,
            crews_for([Codebase()], settings, settings.processes) as (crew,),
        ):
            file = Path(scratch, CALLS_FILE)
            listener.working_on(model.name, "recording")
            recording, is_compiled = record_in(crew[0], model, backward, file, all_values)
            model_us = _time_of(case, crew, settings, listener)
            recording["model_us"] = None if is_compiled else model_us
            if is_compiled:
                listener.warn(
                    f"{model.name} uses torch.compile, and takes {show_time(model_us)} that way. "
                    "The suite has the calls of its eager form, and so no shares of that time"
                )
            write_calls(file, recording)
            open_suite(file)
            folder.mkdir(parents=True, exist_ok=True)
            for part in (file.with_suffix(VALUES_SUFFIX), file):
                part.replace(folder / part.name)
    except Failure as failure:
        raise InputError(f"{model.name}: {failure.bad_input or failure.reason}") from None
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror}") from None
    return recording


def _require_own_folder(folder: Path) -> None:
    """Benchmark files in a suite's folder are never imported, so a suite would hide them."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write a suite to {folder}: it is not a folder")
    if not (folder / CALLS_FILE).exists() and (file := next(folder.rglob("*.py"), None)):
        raise InputError(f"a suite in {folder} would hide {file}; give it a folder of its own")


def _time_of(case: Case, crew: Crew, settings: Settings, listener: Listener) -> float | None:
    """The sampler is the one that replays the calls, so that the two times are comparable."""
    schedule = settings.schedule()
    seconds = max(schedule.seconds_per_series, _SECONDS_PER_SERIES)
    schedule = replace(schedule, seconds_per_series=seconds, share_for_set_ups=0)
    listener.begin("timing the model", 1)
    job = Job(case, case.variants[0])
    slots: list[Slot] = [(job,)]
    list(Sampler([crew], settings, schedule, listener).measure(iter([slots])))
    if not job.is_alive:
        listener.warn(f"the model could not be timed, so the suite has no total: {job.reason}")
    return job.best_us
