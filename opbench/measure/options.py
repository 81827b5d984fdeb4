"""From keyword options, named as the flags are, to a Selection and Settings."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..suite.selection import Selection
from .settings import Settings


def split_options(paths: Iterable[Any], options: Mapping[str, Any]) -> tuple[Selection, Settings]:
    selecting = [field.name for field in fields(Selection) if field.name != "paths"]
    measuring = [field.name for field in fields(Settings)]
    for name in options.keys() - {*selecting, *measuring}:
        raise TypeError(unknown("option", name, [*selecting, *measuring]))
    given = {name: value for name, value in options.items() if value is not None and value != ()}
    for name in given.keys() & {"operators", "tag_filter", "variants"}:
        given[name] = _names(name, given[name])
    given["config"] = tuple(map(Path, _several(given.get("config", ()))))
    given["set"] = _assignments(given.get("set", ()))
    return (
        Selection(tuple(map(Path, paths)), **{k: given[k] for k in selecting if k in given}),
        Settings(**{name: given[name] for name in measuring if name in given}),
    )


def _several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def _names(option: str, value: Any) -> tuple[str, ...]:
    names = [name.strip() for item in _several(value) for name in item.split(",")]
    if not any(names):  # often an unset shell variable, which must not mean "everything"
        raise InputError(f"--{option.replace('_', '-')} is empty")
    return tuple(dict.fromkeys(filter(None, names)))


def _assignments(value: Any) -> tuple[str, ...]:
    if not isinstance(value, Mapping):
        return tuple(_several(value))
    return tuple(f"{name}={_as_yaml(values)}" for name, values in value.items())


def _as_yaml(values: Any) -> str:
    if isinstance(values, str):
        return values
    return json.dumps(values if isinstance(values, list) else [values], default=str)[1:-1]
