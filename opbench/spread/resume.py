"""Finishes an interrupted run."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from ..measure.listener import Listener
from ..measure.options import given_options
from ..measure.run import IMPORT_VARIANT, Run
from ..report.model import Report, Result
from ..report.readers import load
from ..suite.case import Case, params_key
from .machines import combined, commit_in, with_machines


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

    def take_over(self, run: Run, listener: Listener, is_on_cluster: bool) -> list[Result]:
        """Takes the finished cases off the run, and returns their results."""
        self._require_same_code(run)
        earlier, now = self._earlier, run.header.environment
        results = earlier.results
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

    def _require_same_code(self, run: Run) -> None:
        def facts(report: Report) -> dict[str, Any]:
            return {
                "commit": commit_in(report.environment),
                "timing method": report.method,
                "--cold-cache setting": bool(report.environment.get("cold_cache")),
            }

        for (name, old), new in zip(
            facts(self._earlier).items(), facts(run.header).values(), strict=True
        ):
            if old != new:
                raise InputError(f"cannot resume {self._path}: its {name} is {old}, and now {new}")


def _identities(case: Case, run: Run) -> list[tuple[Any, ...]]:
    key = (case.operator.name, params_key(case.params), case.direction)
    shared = (*key, run.settings.mode, run.settings.threads)
    return [(*shared, case.label_of(variant)) for variant in case.variants]
