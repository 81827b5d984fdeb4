"""Finishes an interrupted run."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.readers import load
from ..measure.listener import Listener
from ..measure.measurement import IMPORT_VARIANT, Measurement
from ..measure.options import given_options, measuring_options
from ..report.environment import combined, commit_in, is_dirty, with_machines
from ..report.model import Report, Result
from ..suite.case import Case, params_key


class Resumption:
    def __init__(self, path: Path) -> None:
        self._path, self._earlier = path, load(path)
        if self._earlier.format != Report().format or self._earlier.method is None:
            raise InputError(f"{path}: only a report of `opbench run` can be resumed")

    def request(
        self, paths: tuple[Any, ...], options: dict[str, Any]
    ) -> tuple[Any, dict[str, Any]]:
        """Those of the first attempt, except where others are given now."""
        stored = self._earlier.request or {"paths": [], "options": {}}
        match stored:
            case {"paths": list(earlier_paths), "options": dict(earlier_options)}:
                return paths or earlier_paths, earlier_options | given_options(options)
        raise InputError(f"{self._path}: its record of the paths and flags is damaged")

    def take_over(self, run: Measurement, listener: Listener, is_on_cluster: bool) -> list[Result]:
        """Takes the finished cases off the run, and returns their results."""
        self._require_same_code(run, is_on_cluster)
        earlier, now = self._earlier, run.header.environment
        results = earlier.results
        if is_dirty(earlier.environment) or is_dirty(now):
            listener.warn("there are uncommitted edits, so the code may have changed in between")
        has_moved = any(earlier.environment.get(name) != now.get(name) for name in ("host", "cpu"))
        if has_moved or is_on_cluster:
            listener.note("the rest may be measured on another machine; each result keeps its own")
            results = with_machines(earlier)
            now["machines"] = combined([earlier.environment, dict(now)])["machines"]
        else:
            now["versions"] = earlier.environment.get("versions", {}) | now["versions"]
        now["time"] = earlier.environment.get("time", now["time"])
        held = {each.identity: each for each in results if each.variant != IMPORT_VARIANT}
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

    @property
    def shards(self) -> int | None:
        """How a cluster cut the suite. Cut otherwise, finished cases would be measured again."""
        count = (self._earlier.request or {}).get("shards")
        return count if isinstance(count, int) else None

    def _require_same_code(self, run: Measurement, is_on_cluster: bool) -> None:
        def facts(report: Report) -> dict[str, Any]:
            found: dict[str, Any] = {
                "commit": commit_in(report.environment),
                "timing method": report.method,
                "--cold-cache setting": bool(report.environment.get("cold_cache")),
            }
            if report.request:
                found["measuring flags"] = measuring_options(report.request) or "the defaults"
            versions = {} if is_on_cluster else report.environment.get("versions") or {}
            return found | {f"version of {name}": version for name, version in versions.items()}

        now = facts(run.header)
        for name, old in facts(self._earlier).items():
            if now.get(name, old) != old:
                raise InputError(
                    f"cannot resume {self._path}: the {name}: {old} then, {now[name]} now"
                )


def _identities(case: Case, run: Measurement) -> list[tuple[Any, ...]]:
    key = (case.operator.name, params_key(case.params), case.direction)
    shared = (*key, run.settings.mode, run.settings.threads)
    return [(*shared, case.label_of(variant)) for variant in case.variants]
