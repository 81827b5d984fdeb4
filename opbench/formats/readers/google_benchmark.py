"""Google Benchmark's JSON. The time is its wall time, `real_time`."""

from typing import Any

from ...errors import InputError
from .imported import Entry, Found, microseconds
from .json_text import validated
from .op_bench_json import Name, Part

_AGGREGATES = ("median", "mean", "stddev", "cv", "BigO", "RMS")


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


def recognizes(data: Any) -> bool:
    runs = data.get("benchmarks") if isinstance(data, dict) else None
    has_times = isinstance(runs, list) and any(
        isinstance(r, dict) and "real_time" in r for r in runs
    )
    return has_times or (isinstance(runs, list) and "context" in data)


def read(data: dict[str, Any]) -> Found:
    runs = [
        (f"entry {index}", validated(_Run, run, f"entry {index}"))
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
    elif entry.status == "ok":
        entry.us.append(microseconds(run.real_time, run.time_unit, where))
