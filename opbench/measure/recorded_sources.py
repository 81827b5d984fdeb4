"""Finds the cases of the recorded suites and the models among a selection's paths."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..suite.catalogue import Catalogue
from ..suite.recorded import CALLS_FILE
from ..suite.recorded.cases import REPLAY, calls_listing, model_listing
from ..suite.recorded.paths import ModelPath, models_among
from ..suite.selection import Selection
from ..suite.sources import find_suites
from .machine import machine_facts
from .process import Failure, Worker
from .recording import record_in, write_calls


def add_suites(
    catalogue: Catalogue, worker: Worker, selection: Selection, others: Sequence[Worker]
) -> None:
    if not (files := find_suites(selection.paths)):
        return
    from ..suite.recorded.reading import open_suite  # Its checks take a while to import.

    suites = [open_suite(file) for file in files]
    try:
        worker.load(REPLAY, others)
    except Failure as failure:
        raise InputError(
            f"{worker.codebase.python} cannot replay calls: {failure.reason}"
        ) from None
    trusted = [str(path.resolve()) for path in selection.paths if path.suffix == ".py"]
    catalogue.listings += [
        calls_listing(suite, str(file), trusted, selection.filter, machine_facts()["cpu"])
        for file, suite in zip(files, suites, strict=True)
    ]


def add_models(catalogue: Catalogue, worker: Worker, selection: Selection) -> None:
    models = models_among(selection.paths)
    if selection.backward and not models:
        raise InputError("--backward is for a model, given as file.py:function")
    for model in models:
        try:
            _add_model(catalogue, worker, model, selection)
        except Failure as failure:
            catalogue.broken[str(model.file)] = failure.bad_input or failure.reason


def _add_model(
    catalogue: Catalogue, worker: Worker, model: ModelPath, selection: Selection
) -> None:
    from ..suite.recorded.reading import open_suite

    file = Path(tempfile.mkdtemp(dir=_scratch().name), CALLS_FILE)
    write_calls(file, record_in(worker, model, selection.backward, file))
    home, keep = str(model.file.resolve()), selection.filter
    catalogue.listings += [
        model_listing(model.name, model.source(selection.backward), home, selection.backward, keep),
        calls_listing(open_suite(file), home, [home], keep, None),
    ]


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It is removed when the program ends, since workers read from it until then."""
    return tempfile.TemporaryDirectory(prefix="opbench-")
