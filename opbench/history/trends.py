"""From the reports' summaries to each case's trend."""

import json
import math
import re
from collections.abc import Callable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import pandas

from ..analysis.changes import Floats, Found, find_changes, find_changes_together
from ..analysis.memory import LEAST_CHANGE
from ..errors import InputError, import_extra, unknown
from ..report.history import Change, History, Night, Trend
from ..suite.case import params_key
from .summaries import Summary, summarize


def read_history(
    folder: Path, threshold: float, operators: tuple[str, ...], warn: Callable[[str], None]
) -> History:
    import_extra("ruptures", "history")  # before the reports are read
    summaries = summarize(folder, warn)
    skipped = {name: each.problem for name, each in summaries.files.items() if each.problem}
    usable = {name: each for name, each in summaries.files.items() if each.series}
    reports = _in_order(usable)
    skipped |= {name: "unlike the others, it has no time" for name in usable if name not in reports}
    for name, problem in skipped.items():
        warn(f"skipped {folder / name}: {problem}")
    if not reports:
        raise InputError(f"{folder}: it holds no report with results")
    nights = [
        Night(file=name, time=each.time, commit=each.commit) for name, each in reports.items()
    ]
    described = [json.loads(key) for key in summaries.series]
    frame = _frame_of(list(reports.values()), described)
    known = dict.fromkeys(described[index]["operator"] for index in frame["series"].unique())
    for name in set(operators) - known.keys():
        raise InputError(unknown("operator", name, known))
    trends = [
        trend
        for _, own in frame.groupby("machine")
        for trend in _trends_of(own, described, nights, list(reports.values()), threshold)
        if not operators or trend.operator in operators
    ]
    return History(
        folder=str(folder),
        threshold=threshold,
        skipped=skipped,
        environment=reports[nights[-1].file].environment,
        nights=nights,
        trends=trends,
    )


def _in_order(reports: dict[str, Summary]) -> dict[str, Summary]:
    """Those that give a time, by that. If none does, all of them, by the numbers in their names."""
    names = sorted(reports, key=lambda name: re.sub(r"\d+", lambda it: it[0].zfill(20), name))
    texts = pandas.Series({name: reports[name].time for name in names}, dtype=object)
    times = pandas.to_datetime(texts, utc=True, errors="coerce", format="ISO8601").dropna()
    ordered = times.sort_values(kind="stable").index.tolist() or names
    return {name: reports[name] for name in ordered}


def _frame_of(reports: list[Summary], described: list[dict[str, Any]]) -> pandas.DataFrame:
    """One row for each result of each night. A trend outlives a reordering of its parameters."""
    frame = pandas.DataFrame(
        {
            "night": [night for night, each in enumerate(reports) for _ in each.series],
            "series": [index for each in reports for index in each.series],
            "us": pandas.Series([us for each in reports for us in each.us], dtype=float),
            "peak": pandas.Series([it for each in reports for it in each.peak_bytes], dtype=float),
        }
    )
    # Only another tool's results, whose threads are unknown, need their names to tell them apart.
    keys = [params_key(each | ({"name": ""} if each["threads"] else {})) for each in described]
    machines = pandas.Categorical([each["machine"] for each in described]).codes
    trends = pandas.factorize(pandas.Series(keys))[0]
    return frame.assign(trend=trends[frame["series"]], machine=machines[frame["series"]])


def _trends_of(
    frame: pandas.DataFrame,
    described: list[dict[str, Any]],
    nights: list[Night],
    reports: list[Summary],
    threshold: float,
) -> Iterator[Trend]:
    """Those of one machine."""
    times = frame.groupby(["trend", "night"])["us"].min().unstack()
    peaks = frame.groupby(["trend", "night"])["peak"].min().unstack().to_numpy(float)
    latest = frame.groupby("trend")[["night", "series"]].last().to_numpy().tolist()
    rows, newest = times.to_numpy(float), int(frame["night"].max())

    def is_current(night: int) -> bool:
        """A night may have several reports. A case that is in none of them is gone."""
        days = [(nights[each].time or nights[each].file)[:10] for each in (night, newest)]
        return night == newest or (days[0] == days[1] and nights[night].time is not None)

    for row, own_peaks, found, (night, series) in zip(
        rows, peaks, find_changes_together(rows, threshold), latest, strict=True
    ):
        has = pandas.notna(row)
        own = times.columns.to_numpy(int)[has].tolist()
        yield Trend(
            **described[series],
            nights=own,
            us=row[has].tolist(),
            changes=[_change_of(each, own, nights) for each in found],
            peak_bytes=[None if math.isnan(it) else int(it) for it in own_peaks[has].tolist()],
            memory_changes=list(_memory_changes(own_peaks[has], own, nights, threshold)),
            failure=reports[night].failures.get(series) if is_current(night) else None,
        )


def _memory_changes(
    peaks: Floats, own: list[int], nights: list[Night], threshold: float
) -> Iterator[Change]:
    has, least = pandas.notna(peaks), LEAST_CHANGE["peak_memory"]
    if has.any() and peaks[has].max() - peaks[has].min() >= least:
        for found in find_changes(peaks[has].clip(1), threshold):
            change = _change_of(found, list(compress(own, has)), nights)
            change.before_bytes, change.after_bytes = round(found.before_us), round(found.after_us)
            change.before_us = change.after_us = None
            if abs(change.after_bytes - change.before_bytes) >= least:
                yield change


def _change_of(found: Found, own: list[int], nights: list[Night]) -> Change:
    before, after = own[found.last_before], own[found.first_after]
    old, new = nights[before].commit, nights[after].commit
    return Change(
        kind=found.kind,
        ratio=found.after_us / found.before_us,
        before_us=found.before_us,
        after_us=found.after_us,
        last_before=before,
        first_after=after,
        commits=f"{old:.12}..{new:.12}" if old and new else None,
    )
