"""Decides what to measure: for the one side of a run, or for both sides of a gate."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ..report.model import Report, Result, Shards
from ..suite.case import Case
from ..suite.catalogue import Catalogue
from ..suite.selection import TO_SELECT, Selection, read_suite, select_cases
from ..suite.shards import cut, fingerprint
from ..suite.sources import hidden_sources
from .discovery import discover
from .environment import add_provenance, describe_environment
from .listener import Listener
from .model_sources import Place, add_models
from .process import Worker
from .pytests import with_skipped_tests


class Finder(NamedTuple):
    """How one side's benchmarks are found."""

    crew: Sequence[Worker]  # The first worker lists the cases, and the others get ready.
    selection: Selection | None  # It has the side's own paths, and is None if none exists there.
    around_configs: Callable[[], AbstractContextManager[None]] = nullcontext


@dataclass
class Plan:
    header: Report
    suite: list[Case]  # These are the cases of every shard.
    cases: list[Case]
    broken: dict[str, str]  # It says why each of these files cannot be imported.
    import_failures: list[Result]
    leak: str | None  # It names a module that came from another side.


def make_plans(finders: Sequence[Finder], selection: Selection, listener: Listener) -> list[Plan]:
    listener.working_on("the benchmarks", "importing")
    catalogues = [
        discover(crew[0], own, crew[1:]) if own else Catalogue() for crew, own, _ in finders
    ]
    places = [
        Place(catalogue, crew[0], own)
        for (crew, own, _), catalogue in zip(finders, catalogues, strict=True)
        if own
    ]
    notes = add_models(places, listener) + _notes_on_hidden_files(selection, listener)
    if count := max(each.deselected for each in catalogues):
        notes.append(f"pytest's configuration leaves out {count:,} benchmark tests; {TO_SELECT}")
        listener.warn(notes[-1])
    suites = []
    for finder, catalogue in zip(finders, catalogues, strict=True):
        others = (other for other in catalogues if other is not catalogue)
        catalogue.elsewhere = {name for other in others for name in other.operators}
        with finder.around_configs():
            own = finder.selection or Selection()
            suites.append(read_suite(catalogue, own, listener.warn))
    whole = with_skipped_tests(select_cases(suites, selection), catalogues)
    shard = selection.shard
    shards = (
        Shards(of=shard.of, numbers=[shard.number], suite=fingerprint(whole)) if shard else None
    )
    tag = "None" if selection.filter.test_name else ",".join(selection.filter.tag_filter)
    plans = []
    for ((worker, *_), *_), catalogue, suite, cases in zip(
        finders, catalogues, whole, cut(whole, shard) if shard else whole, strict=True
    ):
        environment = describe_environment(suite, worker.settings)
        leak = add_provenance(environment, worker)
        header = Report(complete=False, tag=tag, environment=environment, shards=shards)
        header.baseline, header.notes = selection.baseline, list(notes)
        if counts := selection.thread_counts:
            # A worker's count is fixed when it starts, so each count's cases come together.
            cases = [replace(case, threads=count) for count in counts for case in cases]
            environment |= {"threads": None, "thread_counts": list(counts)}
        failures = _import_failures(catalogue, selection, worker.settings.threads)
        plans.append(Plan(header, suite, cases, catalogue.broken, failures, leak))
        # The worker that listed the files must not differ from the others by what it imported.
        if worker.sources != {case.operator.source for case in cases}:
            worker.stop()
    return plans


def _notes_on_hidden_files(selection: Selection, listener: Listener) -> list[str]:
    if selection.pytest or not (hidden := hidden_sources(selection.paths)):
        return []
    others = f" and {len(hidden) - 1:,} more" if len(hidden) > 1 else ""
    note = (
        f"left out {hidden[0]}{others}: in the folder of a recorded suite or of build output, "
        "a file is imported only if you give its own path"
    )
    listener.warn(note)
    return [note]


def _import_failures(catalogue: Catalogue, selection: Selection, threads: int) -> list[Result]:
    """What a broken file holds is unknown, so it is a failure unless all that was named is here."""
    keep, is_later_shard = selection.filter, selection.shard and selection.shard.number > 1
    has_all_named = keep.operators and set(keep.operators) <= set(catalogue.operator_names())
    if has_all_named or keep.test_name or is_later_shard:
        return []
    return [
        Result(
            operator=Path(file).name,
            name=Path(file).name,
            params={"folder": Path(file).parent.name},
            variant="import",
            is_import_failure=True,
            threads=threads,
            status="error",
            reason=f"cannot import {file}: {reason}",
        )
        for file, reason in catalogue.broken.items()
    ]
