"""Has workers import benchmark files, so that the controller never does."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..suite.catalogue import Catalogue, Operator
from ..suite.sources import find_sources
from .process import Failure, Worker

IMPORT_GRACE = 30.0  # seconds on top of --timeout: importing torch from a cold disk is slow


def discover(worker: Worker, paths: Sequence[Path]) -> Catalogue:
    catalogue = Catalogue()
    for source in find_sources(paths):
        try:
            found = worker.ask("load", IMPORT_GRACE, source=source)
        except Failure as failure:
            last_words = [] if worker.is_running else failure.detail.strip().splitlines()[-1:]
            catalogue.broken[source] = "; it printed: ".join([failure.reason, *last_words])[:700]
            continue
        worker.sources.add(source)
        catalogue.bundled_configs = found["configs"] and Path(found["configs"])
        names = [description["name"] for description in found["operators"]]
        for description in found["operators"]:
            operator = Operator(source=source, **description)
            earlier = catalogue.operators.setdefault(operator.name, operator)
            if earlier.file != operator.file or names.count(operator.name) > 1:
                files = " and ".join(dict.fromkeys([earlier.file, operator.file]))
                raise InputError(f"two benchmarks are called {operator.name}, in {files}")
            if operator.file == source:  # its own file, not one that happens to import it
                catalogue.operators[operator.name] = operator
    worker.take_output()
    return catalogue


def load_together(workers: Iterable[Worker], sources: Iterable[str]) -> None:
    """Imports in all workers at once, since nothing is being timed. Failures show up later."""
    workers = list(workers)
    for source in sources:
        lacking = [worker for worker in workers if source not in worker.sources]
        for worker in lacking:
            worker.send("load", source=source)
        for worker in lacking:
            try:
                worker.receive(IMPORT_GRACE)
            except Failure:
                continue
            worker.sources.add(source)
            worker.take_output()
