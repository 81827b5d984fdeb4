"""Makes cases of each file.py:function among the paths: the whole model, and its calls."""

import atexit
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..janitor import scratch_folder
from ..suite.catalogue import Catalogue, Listing
from ..suite.recorded import CALLS_FILE
from ..suite.recorded.cases import calls_listing, model_listing, on_the_values_of
from ..suite.recorded.paths import ModelPath, models_among
from ..suite.selection import Selection
from .codebase import CONTROLLER
from .listener import Listener
from .process import Failure, Worker
from .recording import record_in, write_calls

_COMPILED = (
    "{} uses torch.compile, so it is timed only as a whole: its generated kernels are not calls "
    "that can be replayed. `opbench record` gives the calls of its eager form"
)


@dataclass
class Place:
    """One side of a gate, or the only side of a run."""

    catalogue: Catalogue
    worker: Worker
    selection: Selection


def add_models(places: Sequence[Place], listener: Listener) -> list[str]:
    """Each side records its own calls where it can. Returns notes on those that cannot."""
    by_name: dict[str, list[tuple[Place, ModelPath]]] = {}
    for place in places:
        for model in models_among(place.selection.paths):
            if any(other is place for other, _ in by_name.setdefault(model.name, [])):
                raise InputError(f"two models are called {model.name}; rename one of them")
            by_name[model.name].append((place, model))
    if not by_name and any(place.selection.backward for place in places):
        raise InputError("--backward is for a model, given as file.py:function")
    return [note for sides in by_name.values() for note in _add_model(sides, listener)]


def _add_model(sides: list[tuple[Place, ModelPath]], listener: Listener) -> list[str]:
    pythons = {place.worker.codebase.python for place, _ in sides}
    recorded: list[tuple[Place, ModelPath, Listing | None]] = []
    lacking: list[tuple[Place, ModelPath, str]] = []
    for place, model in sides:
        listener.working_on(model.name, "recording")
        try:
            recorded.append((place, model, _calls(place.worker, model, place.selection)))
        except Failure as failure:
            place.catalogue.broken[str(model.file)] = failure.bad_input or failure.reason
            # Under one interpreter, a missing package is a fault of the code.
            package = failure.missing_module or ""
            if package.isidentifier() and package != "torch" and len(pythons) > 1:
                lacking.append((place, model, package))
    if any(calls is None for _, _, calls in recorded):
        for place, model, _ in recorded:
            place.catalogue.listings.append(_whole(place, model))
        listener.warn(note := _COMPILED.format(sides[0][1].name))
        return [note]
    first = recorded[0][2] if recorded else None
    if lacking and not first and sys.executable not in pythons:
        first = _calls_recorded_here(*lacking[0][:2])
    if first is None:
        return []
    for place, model, calls in recorded:
        assert calls
        whole = [] if lacking else [_whole(place, model)]
        place.catalogue.listings += [*whole, on_the_values_of(first, calls)]
    for place, model, _ in lacking:
        del place.catalogue.broken[str(model.file)]
        place.catalogue.listings.append(first)
    return [
        f"{place.worker.codebase.python} has no {package}, so it replayed calls that were recorded "
        f"elsewhere, and {model.name} was not timed as a whole"
        for place, model, package in lacking
    ]


def _whole(place: Place, model: ModelPath) -> Listing:
    backward, file = place.selection.backward, str(model.file.resolve())
    return model_listing(model.name, model.source(backward), file, backward, place.selection.filter)


def _calls(worker: Worker, model: ModelPath, selection: Selection) -> Listing | None:
    """None stands for a model that compiles."""
    from ..suite.recorded.reading import open_suite  # Its checks take a while to import.

    file = Path(tempfile.mkdtemp(dir=_scratch()), CALLS_FILE)
    recording, is_compiled = record_in(worker, model, selection.backward, file)
    if is_compiled:
        return None
    write_calls(file, recording)
    home = str(model.file.resolve())
    return calls_listing(open_suite(file), home, [home], selection.filter, None)


def _calls_recorded_here(place: Place, model: ModelPath) -> Listing | None:
    """The interpreter that runs opbench may have what both sides lack."""
    codebase = replace(place.worker.codebase, python=sys.executable, library=CONTROLLER)
    worker = Worker(codebase, place.worker.settings)
    try:
        return _calls(worker, model, place.selection)
    except Failure:
        return None
    finally:
        worker.stop()


@cache
def _scratch() -> Path:
    """It is removed when the program ends, since workers read from it until then."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_folder())
