"""Finishes an interrupted run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.readers import load
from ..measure.listener import Listener
from ..measure.measurement import Measurement
from ..measure.options import given_options
from ..report.comparability import conditions_of, mismatches
from ..report.environment import combined, is_dirty, machine_in, versions_in
from ..report.model import Report, Result
from ..suite.case import Case, params_key


class Resumption:
    def __init__(self, path: Path) -> None:
        self._path, self._earlier = path, load(path)
        if self._earlier.format != Report().format or self._earlier.method is None:
            raise InputError(f"{path}: only a report of `opbench run` can be resumed")
        self._request = self._earlier.request or {}
        self.paths = self._request.get("paths", [])
        # If a cluster cut the suite in another way, it would measure finished cases again.
        self.shards = self._request.get("shards")

    def completed(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The first attempt's options, except where others are given now."""
        return self._request.get("options", {}) | given_options(keywords)

    def take_over(self, run: Measurement, listener: Listener, is_on_cluster: bool) -> list[Result]:
        """Takes the finished cases off the run, and returns their results."""
        self._require_same_code(run, is_on_cluster)
        earlier, now = self._earlier, run.header.environment
        results = earlier.results
        if is_dirty(earlier.environment) or is_dirty(now):
            listener.warn("there are uncommitted edits, so the code may have changed in between")
        has_moved = machine_in(earlier.environment) != machine_in(now)
        if has_moved or is_on_cluster:
            listener.note("the machine may differ, so each result records the one that measured it")
            results = earlier.results_with_machines()
            now["machines"] = combined([earlier.environment, now.copy()])["machines"]
        else:
            now["versions"] = versions_in(earlier.environment) | now["versions"]
        now["time"] = earlier.environment.get("time", now["time"])
        held = {each.identity: each for each in results if not each.is_import_failure}
        wanted = {case.key: _identities(case, run) for case in run.cases}
        if strays := held.keys() - {each for own in wanted.values() for each in own}:
            stray = held[strays.pop()]
            raise InputError(
                f"{self._path} holds {stray.name} [{stray.variant}], which this run would not "
                "measure in the same way; resume it with the flags and files it was begun with"
            )
        finished = {key for key, own in wanted.items() if all(each in held for each in own)}
        run.cases = [case for case in run.cases if case.key not in finished]
        listener.note(
            f"resuming: {len(finished):,} cases are done, and {len(run.cases):,} are left"
        )
        return [held[each] for key, own in wanted.items() if key in finished for each in own]

    def _require_same_code(self, run: Measurement, is_on_cluster: bool) -> None:
        now = conditions_of(run.header)
        if is_on_cluster:  # The workers there have libraries and variables of their own.
            now = now._replace(environment=now.environment.copy())
            now.environment.pop("versions", None)
            now.environment.pop("variables", None)
        for fact, old, new in mismatches(conditions_of(self._earlier), now, "resume"):
            raise InputError(f"cannot resume {self._path}: the {fact.name}: {old} then, {new} now")


def _identities(case: Case, run: Measurement) -> list[tuple[Any, ...]]:
    key = (case.operator.name, params_key(case.params), case.direction)
    shared = (*key, run.settings.mode, case.threads or run.settings.threads)
    return [(*shared, case.label_of(variant)) for variant in case.variants]
