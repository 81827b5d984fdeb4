"""The few numbers that a history needs of each report, cached so that a year of them opens quickly.

The cache is only ever a copy: whatever is wrong with it, the reports are read again.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ..atomic import write_text
from ..errors import InputError
from ..formats.baseline import BASELINE_FILE
from ..formats.readers import load_any, pytest_benchmark
from ..report.comparability import comparable_group, conditions_of
from ..report.environment import StoredEnvironment, commit_in, time_in
from ..report.model import FAILURES, Identified, Report, Result

CACHE_FILE = ".opbench-summaries.json"

_CACHE_VERSION = 2
_SUFFIXES = (".json", ".json.gz")
# pytest-benchmark numbers its saved runs, in a subfolder for each platform and interpreter.
_SAVED_RUN = re.compile(r"\d{4,}_")


class Summary(BaseModel):
    stamp: tuple[int, int]  # the file's size and time of change
    problem: str | None = None
    time: str | None = None
    commit: str | None = None
    environment: StoredEnvironment = {}
    series: list[int] = []  # indices of the cache's
    us: list[float | None] = []
    peak_bytes: list[int | None] = []
    failures: dict[int, str] = {}


class Summaries(BaseModel):
    version: int = _CACHE_VERSION
    series: list[str] = []  # the JSON of each one's identity and machine
    files: dict[str, Summary] = {}

    def is_sound(self) -> bool:
        return self.version == _CACHE_VERSION and all(
            len(each.series) == len(each.us) == len(each.peak_bytes)
            and all(0 <= i < len(self.series) for i in each.series)
            for each in self.files.values()
        )


def summarize(folder: Path, warn: Callable[[str], None]) -> Summaries:
    files = _files_in(folder)
    cached = _cached(folder)
    numbers = {key: index for index, key in enumerate(cached.series)}
    fresh = {}
    for file in files:
        name = str(file.relative_to(folder))
        known, stamp = cached.files.get(name), _stamp_of(file)
        is_current = known and known.stamp == stamp and not known.problem
        subfolder = None if file.parent == folder else file.parent.name
        fresh[name] = (
            known if known and is_current else _summary_of(file, subfolder, stamp, numbers)
        )
    summaries = Summaries(series=list(numbers), files=fresh)
    if summaries != cached:
        try:
            write_text(folder / CACHE_FILE, json.dumps(summaries.model_dump()))
        except InputError as error:
            warn(f"{error}; every report will be read again next time")
    return summaries


def _files_in(folder: Path) -> list[Path]:
    try:
        own = sorted(folder.iterdir())
        nested = sorted(folder.glob("[!.]*/*"))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    saved_runs = [file for file in nested if _SAVED_RUN.match(file.name)]
    return list(filter(_may_be_report, own + saved_runs))


def _may_be_report(file: Path) -> bool:
    return file.name.endswith(_SUFFIXES) and not file.name.startswith((".", BASELINE_FILE))


def _stamp_of(file: Path) -> tuple[int, int]:
    with suppress(OSError):
        facts = file.stat()
        return facts.st_size, facts.st_mtime_ns
    return 0, 0


def _cached(folder: Path) -> Summaries:
    with suppress(OSError, ValueError, RecursionError):
        cached = Summaries.model_validate(json.loads((folder / CACHE_FILE).read_bytes()))
        if cached.is_sound() and all(isinstance(json.loads(key), dict) for key in cached.series):
            return cached
    return Summaries()


def _summary_of(
    file: Path, subfolder: str | None, stamp: tuple[int, int], numbers: dict[str, int]
) -> Summary:
    try:
        report = load_any(file)
    except InputError as error:
        return Summary(stamp=stamp, problem=str(error).removeprefix(str(file)).lstrip(": "))
    if not isinstance(report, Report) or (
        subfolder and report.environment.get("source") != pytest_benchmark.SOURCE
    ):
        return Summary(stamp=stamp)
    results = [result for result in report.results if result.status != "skipped"]
    keys = (_key_of(report, result, subfolder) for result in results)
    series = [numbers.setdefault(key, len(numbers)) for key in keys]
    environment = report.environment.copy()
    environment.pop("imported_from", None)  # These two are bulky.
    environment.pop("machines", None)
    return Summary(
        stamp=stamp,
        time=time_in(environment),
        commit=commit_in(report.environment),
        environment=environment,
        series=series,
        us=[result.best_us or None if result.status == "ok" else None for result in results],
        peak_bytes=[result.peak_bytes for result in results],
        failures={
            index: f"{result.status}: {result.reason}"
            for index, result in zip(series, results, strict=True)
            if result.status in FAILURES
        },
    )


def _key_of(report: Report, result: Result, subfolder: str | None) -> str:
    """The host's name is not part of it, since a CI service makes one up every night."""
    identity = {name: getattr(result, name) for name in Identified.model_fields}
    group = comparable_group(conditions_of(report, result))
    return json.dumps(identity | {"machine": f"{subfolder}, {group}" if subfolder else group})
