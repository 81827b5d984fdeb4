"""Has workers import benchmark files, so that the controller never does."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ..errors import InputError
from ..suite.catalogue import Catalogue, Listing, Operator, OperatorSpec, Source
from ..suite.selection import Selection
from ..suite.sources import find_sources
from ..worker.protocol import ListCases
from . import pytests
from .process import IMPORT_GRACE, Failure, Worker
from .suite_sources import add_suites


def discover(worker: Worker, selection: Selection, others: Sequence[Worker] = ()) -> Catalogue:
    """If there is only one source, the `others` are sure to need it, and import it meanwhile."""
    if selection.pytest:
        return pytests.collect(worker, selection, others)
    catalogue = Catalogue()
    listing: dict[str, tuple[Source, str]] = {}  # a class that lists its cases: source and file
    sources = find_sources(selection.paths)
    add_suites(catalogue, worker, selection, () if sources else others)
    for source in sources:
        try:
            found = worker.load(source, others if len(sources) == 1 else ())
        except Failure as failure:
            catalogue.broken[source.path or "opbench.benchmarks"] = _explained(failure, worker)
            continue
        catalogue.bundled_configs = Path(found["configs"]) if found["configs"] else None
        _add_operators(catalogue, source, found["operators"])
        for key, file in found["listing"].items():
            if key not in listing or file == source.path:
                listing[key] = source, file
    for key, (source, file) in {} if selection.config else listing.items():
        try:
            worker.require(source)
            listed = worker.ask(ListCases(key, asdict(selection.filter)), IMPORT_GRACE)
        except Failure as failure:
            catalogue.broken[file] = _explained(failure, worker)
        else:
            catalogue.listings.append(Listing(key, source, file, **listed))
    worker.take_output()
    return catalogue


def load_together(workers: Iterable[Worker], sources: Iterable[Source]) -> None:
    """Imports in all workers at once, since nothing is being timed. Failures show up later."""
    workers = list(workers)
    for source in sources:
        if lacking := [worker for worker in workers if source not in worker.sources]:
            with suppress(Failure):
                lacking[0].load(source, lacking[1:])


def _add_operators(catalogue: Catalogue, source: Source, descriptions: list[OperatorSpec]) -> None:
    names = [description["name"] for description in descriptions]
    for description in descriptions:
        operator = Operator(source=source, **description)
        earlier = catalogue.operators.setdefault(operator.name, operator)
        if earlier.file != operator.file or names.count(operator.name) > 1:
            files = " and ".join(dict.fromkeys([earlier.file, operator.file]))
            raise InputError(f"two benchmarks are called {operator.name}, in {files}")
        if operator.file == source.path:  # its own file, not one that happens to import it
            catalogue.operators[operator.name] = operator


def _explained(failure: Failure, worker: Worker) -> str:
    last_words = [] if worker.is_running else failure.detail.strip().splitlines()[-1:]
    return "; it printed: ".join([failure.reason, *last_words])[:700]
