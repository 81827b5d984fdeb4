"""Google Benchmark's JSON. The time is its wall time, `real_time`."""

import json
import math
import re
from typing import Any

from ...errors import InputError
from .imported import Entry, Found, microseconds
from .json_text import Pairs, parse_json, validated
from .op_bench_json import Name, Part

_AGGREGATES = ("median", "mean", "stddev", "cv", "BigO", "RMS")

_START = re.compile(r'\s*\{\s*"(?:context|benchmarks)"\s*:')
# Old versions print a number that is not finite as the C library does, and escape no text.
_NOT_FINITE = re.compile(
    r'("(?:[^"\\\n]|\\.)*+"?)|[-+]?(?:\b(?:nan|inf)\b(?:\(\w*\))?|\b1\.#\w+(?:[-+]\d+)?)', re.I
)
_TEXT_LINE = re.compile(r'^([ \t]*"\w+": )"(.*)"(?=,?\r?$)', re.MULTILINE)
# The user's counters and context come after these keys, under any names.
_LAST_OWN_KEYS = ("time_unit", "rms", "library_build_type")


class _Run(Part):
    name: Name
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    repetition_index: int | None = None
    real_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str | None = None
    skipped: bool = False
    skip_message: str | None = None


def parse_leniently(text: str) -> Any:
    """What Google Benchmark writes is not always JSON. It returns None for another tool's text."""
    if not _START.match(text):
        return None
    text = _TEXT_LINE.sub(_with_escapes, text)
    return parse_json(_NOT_FINITE.sub(lambda it: it[1] or "NaN", text), _without_namesakes)


def _with_escapes(line: re.Match[str]) -> str:
    try:
        json.loads(f"{{{line[0]}}}")
    except ValueError:
        return line[1] + json.dumps(line[2])
    return line[0]


def _without_namesakes(pairs: Pairs) -> Pairs:
    own = next((n for n, (key, _) in enumerate(pairs, 1) if key in _LAST_OWN_KEYS), len(pairs))
    taken = {key for key, _ in pairs[:own]}
    return pairs[:own] + [pair for pair in pairs[own:] if pair[0] not in taken]


def _without_counters(run: Any) -> Any:
    """A counter may be named like a field that this run lacks, such as `skipped`."""
    if not isinstance(run, dict):
        return run
    numbers = {"real_time": (int, float), "repetition_index": (int,)}
    return {
        key: value
        for key, value in run.items()
        if type(value) not in (int, float) or type(value) in numbers.get(key, ())
    }


def recognizes(data: Any) -> bool:
    runs = data.get("benchmarks") if isinstance(data, dict) else None
    has_times = isinstance(runs, list) and any(
        isinstance(r, dict) and "real_time" in r for r in runs
    )
    return has_times or (isinstance(runs, list) and "context" in data)


def read(data: dict[str, Any]) -> Found:
    runs = [
        (f"entry {index}", validated(_Run, _without_counters(run), f"entry {index}"))
        for index, run in enumerate(data["benchmarks"], 1)
    ]
    names = {run.name for _, run in runs}
    # By case and statistic, where "" stands for the repetitions themselves.
    cases: dict[str, dict[str, list[Entry]]] = {}
    previous = None
    for where, run in runs:
        name, statistic = _split(run, names)
        if statistic in ("", "median", "mean"):
            # Without an index, only neighbours are repetitions of one run.
            is_repetition = (
                name == previous if run.repetition_index is None else run.repetition_index > 0
            )
            entries = cases.setdefault(name, {}).setdefault(statistic, [])
            if not (entries and is_repetition) or statistic:
                entries.append(Entry(where, name, [], name.partition("/")[0], variant="native"))
            _add(entries[-1], where, run)
        previous = name
    entries = [
        entry
        for case in cases.values()
        for entry in case.get("") or case.get("median") or case["mean"]
    ]
    context = data.get("context")
    return Found(
        "Google Benchmark JSON", entries, environment={"context": context} if context else {}
    )


def _split(run: _Run, names: set[str]) -> tuple[str, str]:
    """Old versions mark an aggregate only by the end of its name."""
    if run.aggregate_name:
        return run.run_name or run.name.removesuffix(f"_{run.aggregate_name}"), run.aggregate_name
    stem, _, ending = run.name.rpartition("_")
    is_marked = run.run_type == "aggregate" or (
        run.run_type is None and bool({f"{stem}_stddev", f"{stem}_RMS"} & names)
    )
    return (stem, ending) if is_marked and ending in _AGGREGATES else (run.name, "")


def _add(entry: Entry, where: str, run: _Run) -> None:
    if run.error_occurred or run.skipped:
        entry.status = "error" if run.error_occurred else "skipped"
        entry.reason, entry.us = run.error_message or run.skip_message or entry.status, []
    elif run.real_time is None:
        raise InputError(f"{where}: {entry.name:.200} has no real_time")
    elif not math.isfinite(run.real_time):
        entry.status, entry.reason, entry.us = "error", "its real_time is not a number", []
    elif entry.status == "ok":
        entry.us.append(microseconds(run.real_time, run.time_unit, where))
