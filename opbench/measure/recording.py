"""Has a worker build a model and record its calls, and writes them as a suite."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from ..atomic import write_text
from ..errors import InputError
from ..suite.case import Case
from ..suite.filters import Filter
from ..suite.listed import listed_cases
from ..suite.recorded import FORMAT, VALUES_SUFFIX, VERSION
from ..suite.recorded.cases import model_listing
from ..suite.recorded.paths import ModelPath
from ..worker.protocol import Consult
from .machine import machine_facts
from .process import Worker

if TYPE_CHECKING:
    from ..suite.recorded.layout import Recording

_RECORDING_GRACE = 300.0  # These seconds come on top of --timeout.


def whole_model_case(model: ModelPath, backward: bool) -> Case:
    listing = model_listing(model.name, model.source(backward), str(model.file), backward, Filter())
    (case,) = listed_cases([listing])
    return case


def record_in(
    worker: Worker, model: ModelPath, backward: bool, file: Path, all_values: bool = False
) -> tuple["Recording", bool]:
    """Also returns whether the model compiles. The calls are then those of its eager form.

    The worker writes the values beside `file`. A model that fails raises `Failure`.
    """
    case = whole_model_case(model, backward)
    arguments = {
        "values_file": str(file.with_suffix(VALUES_SUFFIX).resolve()),
        "values": "all" if all_values else "some",
    }
    try:
        worker.require(case.operator.source)
        found = worker.ask(Consult(case.for_worker(), "record", arguments), _RECORDING_GRACE)
    finally:
        worker.stop()  # Watching has changed the process, so it must not be one that is timed.
        worker.take_output()
    if not found["calls"]:
        raise InputError(f"{model.name} called no operator of torch")
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": model.name,
        "torch": found["torch"],
        "backward": backward,
        "model_us": None,
        "threads": worker.settings.threads,
        "cpu": machine_facts()["cpu"],
        "calls": found["calls"],
    }, found["is_compiled"]


def write_calls(file: Path, recording: "Recording") -> None:
    """Each call has a line of its own, so that two recordings can be compared with diff."""
    head = json.dumps({name: value for name, value in recording.items() if name != "calls"})
    lines = ",\n".join(json.dumps(call, allow_nan=False) for call in recording["calls"])
    write_text(file, f'{head.removesuffix("}")}, "calls": [\n{lines}\n]}}\n')
