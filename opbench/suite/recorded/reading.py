"""Opens a suite and checks all of it, so that a worker is given only what is well formed."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...errors import InputError
from ...text_files import read_text
from ..case import params_key
from . import FORMAT, VALUES_SUFFIX, VERSION
from .layout import DEVICE_PATTERN, OPERATOR_PATTERN, Call, Invocation, Recording
from .values_file import Place, checked_places

_LARGEST_JSON_MIB = 128
_MOST_ELEMENTS = 2**38
_MOST_DIMENSIONS = 64
_DEEPEST_ARGUMENT = 8


@dataclass(frozen=True)
class RecordedSuite:
    recording: Recording
    values_file: Path
    places: dict[str, Place]


def open_suite(file: Path) -> RecordedSuite:
    recording, values_file = _read_calls(file), file.with_suffix(VALUES_SUFFIX)
    places, seen = checked_places(values_file), set()
    for call in recording["calls"]:
        try:
            _check_call(call, places)
            if (key := (call["operator"], params_key(call["params"]))) in seen:
                raise ValueError("it is listed twice")
        except ValueError as error:
            raise InputError(f"{file}: the call {call['name']} cannot be used: {error}") from None
        seen.add(key)
    return RecordedSuite(recording, values_file, places)


def _read_calls(file: Path) -> Recording:
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if (mib := file.stat().st_size / 2**20) > _LARGEST_JSON_MIB:
        raise InputError(
            f"{file} is too large for a suite: {mib:,.0f} MiB, over {_LARGEST_JSON_MIB}"
        )
    text = read_text(file)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged, or is not JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{file} is not a suite that `opbench record` wrote")
    if isinstance(version := data.get("version"), int) and version > VERSION:
        raise InputError(
            f"{file} is a suite of version {version}, and this opbench reads up to {VERSION}; "
            "upgrade opbench"
        )
    try:
        recording = TypeAdapter(Recording).validate_python(data, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        where = ascii(".".join(map(str, first["loc"])))[1:-1]
        raise InputError(f"{file} is damaged: {where:.200}: {first['msg']}") from None
    if not recording["calls"]:
        raise InputError(f"{file} holds no call")
    return recording


def _check_call(call: Call, places: dict[str, Place]) -> None:
    if "invocation" not in call:
        if "obstacle" not in call:
            raise ValueError("it has no invocation")
        return
    invocation = call["invocation"]
    for storage in invocation["storages"]:
        if storage["size"] > _MOST_ELEMENTS:
            raise ValueError(f"it is too large, with a storage of {storage['size']:,} elements")
        if storage["values"] is not None and storage["values"] not in places:
            raise ValueError("the values file lacks its values, so the two do not belong together")
    _check_tensors(invocation)
    for value in (*invocation["args"], *invocation["kwargs"].values()):
        _check_argument(value, len(invocation["tensors"]), 0)


def _check_tensors(invocation: Invocation) -> None:
    for tensor in invocation["tensors"]:
        shape, strides = tensor["shape"], tensor["strides"]
        if tensor["storage"] >= len(invocation["storages"]):
            raise ValueError("a tensor's storage is missing")
        if not len(shape) == len(strides) <= _MOST_DIMENSIONS:
            raise ValueError("a tensor's strides do not fit its shape")
        if (elements := math.prod(shape)) > _MOST_ELEMENTS:
            raise ValueError(f"it is too large, with a tensor of {elements:,} elements")
        reach = sum((length - 1) * step for length, step in zip(shape, strides, strict=True))
        if (
            elements
            and tensor["offset"] + reach >= invocation["storages"][tensor["storage"]]["size"]
        ):
            raise ValueError("a tensor reaches beyond its storage")


def _check_argument(value: Any, tensor_count: int, depth: int) -> None:
    if depth > _DEEPEST_ARGUMENT:
        raise ValueError("an argument is nested too deeply")
    inner: list[Any] = []
    match value:
        case list():
            inner = value
        case {"made_by": str(operator), "args": list(inner)} if re.fullmatch(
            OPERATOR_PATTERN, operator
        ):
            pass
        case {"tensor": int(index)} if 0 <= index < tensor_count:
            pass
        case {"device": str(device)} if re.fullmatch(DEVICE_PATTERN, device):
            pass
        case {"torch": str(name)} if name.isidentifier():
            pass
        case {"float": "inf" | "-inf" | "nan"} | {"complex": [float(), float()]}:
            pass
        case dict():
            raise ValueError(f"{value!a:.80} is not a valid argument")
    if isinstance(value, dict) and len(value) != (2 if "made_by" in value else 1):
        raise ValueError(f"{value!a:.80} is not a valid argument")
    for item in inner:
        _check_argument(item, tensor_count, depth + 1)
