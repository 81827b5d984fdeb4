"""Finds the cases of the recorded suites among a selection's paths."""

from collections.abc import Sequence

from ..errors import InputError
from ..suite.catalogue import Catalogue
from ..suite.recorded.cases import REPLAY, calls_listing
from ..suite.selection import Selection
from ..suite.sources import find_suites
from .machine import machine_facts
from .process import Failure, Worker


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
        python = worker.codebase.python
        raise InputError(f"{python} cannot replay calls: {failure.reason}") from None
    trusted = [str(path.resolve()) for path in selection.paths if path.suffix == ".py"]
    catalogue.listings += [
        calls_listing(suite, str(file), trusted, selection.filter, machine_facts()["cpu"])
        for file, suite in zip(files, suites, strict=True)
    ]
