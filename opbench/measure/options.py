"""From keyword options, named as the flags are, to a Selection and Settings."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..names import split_names
from ..report.model import StoredRequest
from ..suite.filters import Filter
from ..suite.selection import Selection
from ..suite.shards import parse_shard
from .settings import Settings

_FILTERING, _MEASURING = ([field.name for field in fields(each)] for each in (Filter, Settings))
_NOT_OPTIONS = ("paths", "filter", "thread_counts")
_SELECTING = [field.name for field in fields(Selection) if field.name not in _NOT_OPTIONS]
_THREAD_ALIASES = ("omp_num_threads", "mkl_num_threads")
# operator_benchmark's ways to say "the default".
_UNSET = {
    **dict.fromkeys(["operators", "operator_range", "device"], ("None", ("None",))),
    **dict.fromkeys(["iterations", "warmup_iterations"], (0, -1)),
    **dict.fromkeys(["min_time_per_test", *_THREAD_ALIASES], (0,)),
}


def split_options(paths: Iterable[Any], options: Mapping[str, Any]) -> tuple[Selection, Settings]:
    known = [*_FILTERING, *_SELECTING, *_MEASURING, *_THREAD_ALIASES]
    for name in options.keys() - set(known):
        raise TypeError(unknown("option", name, known))
    given = given_options(options)
    for name in given.keys() & {"operators", "tag_filter", "variants"}:
        given[name] = split_names(f"--{name.replace('_', '-')}", given[name])
    given["config"] = tuple(map(Path, _several(given.get("config", ()))))
    given["set"] = _assignments(given.get("set", ()))
    if "shard" in given:
        given["shard"] = parse_shard(given["shard"])
    axis = _thread_counts(given["threads"]) if "threads" in given else []
    if "threads" in given:
        given["threads"] = axis[0] if axis else None
    # Torch has one count, and as in operator_benchmark, OpenMP's wins over MKL's.
    if counts := [given[name] for name in ("threads", *_THREAD_ALIASES) if name in given]:
        if given.get("threads", counts[-1]) not in counts[1:] + counts[-1:]:
            raise InputError("--threads and --omp-num-threads are one setting; give only one")
        given["threads"] = counts[0]

    def among(names: list[str]) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    keep, settings = Filter(**among(_FILTERING)), Settings(**among(_MEASURING))
    selection = Selection(tuple(map(Path, paths)), keep, **among(_SELECTING))
    if len(axis) > 1:
        checked = sorted(replace(settings, threads=count).threads for count in axis)
        selection = replace(selection, thread_counts=tuple(checked))
        settings = replace(settings, threads=checked[0])
    return selection, settings


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value not in ((), *_UNSET.get(name, ()))
    }


def as_request(selection: Selection, settings: Settings) -> StoredRequest:
    """The paths and the options that differ from the defaults, as plain data to run again from."""
    options = {
        name: getattr(part, name)
        for part, names in (
            (selection.filter, _FILTERING),
            (selection, _SELECTING),
            (settings, _MEASURING),
        )
        for name in names
        if getattr(part, name) != getattr(type(part)(), name)
    }
    if selection.config:
        options["config"] = [str(path.resolve()) for path in selection.config]
    if selection.shard:
        options["shard"] = f"{selection.shard.number}/{selection.shard.of}"
    if selection.thread_counts:
        options["threads"] = selection.thread_counts
    paths = [str(path.resolve()) for path in selection.paths]
    return {"paths": paths, "options": json.loads(json.dumps(options))}


def _thread_counts(given: Any) -> list[int]:
    if isinstance(given, str):
        try:
            return list(dict.fromkeys(map(int, split_names("--threads", given))))
        except ValueError:
            raise InputError(f"--threads takes counts, such as 1,2,4, not {given!r}") from None
    return list(dict.fromkeys(given)) if isinstance(given, Iterable) else [given]


def _several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def _assignments(value: Any) -> tuple[str, ...]:
    if not isinstance(value, Mapping):
        return tuple(_several(value))
    return tuple(f"{name}={_as_yaml(values)}" for name, values in value.items())


def _as_yaml(values: Any) -> str:
    if isinstance(values, str):
        return values
    return json.dumps(values if isinstance(values, list) else [values], default=str)[1:-1]
