"""Carries an answer from one side of a gate to the other, whose libraries may be other versions."""

import importlib
import io
import os
import pickle
import re
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from .. import arrays
from ..calling import ready_to_call
from ..clocks import time
from ..holdings import data_of, digest_of, has_parts, is_data, reachable
from ..instances import Instances, Made
from ..protocol import Checked, Export, JudgeExport, failed, is_blamed
from .answers import Answer, answer_of
from .oracle import Oracle

_MOST_REPEATS = 32
_SECONDS_FOR_REPEATS = 0.5


def input_digests(made: Made) -> dict[str, int | None]:
    """A checksum of each input. To be asked before the first call."""
    with ready_to_call(made.timed):
        return _input_digests(made)


def _input_digests(made: Made) -> dict[str, int | None]:
    data = data_of(made.instance)
    found = {
        name: digest_of(data[name].value)
        for name in made.input_names
        if name in data and not has_parts(data[name].value)
    }
    if not found:  # They may be inside some object.
        hidden = (
            it for it in reachable(made.instance) if arrays.is_plain_array(it) and is_data(it)
        )
        found = {f"array {index}": arrays.digest(it) for index, it in enumerate(hidden)}
    for name, value in made.settings.items():
        found[name] = arrays.digest(
            value.replace(os.getcwd(), "") if isinstance(value, str) else value
        )
    return found


class _Packer(pickle.Pickler):
    def persistent_id(self, value: Any) -> object:
        if arrays.is_numpy(value) and value.dtype.kind in "biufcSU":
            return "numpy", value.dtype.str, value.shape, value.tobytes()
        if arrays.is_tensor(value) and arrays.is_plain_array(value):
            dtype, data = str(value.dtype).removeprefix("torch."), bytes(arrays.raw_bytes(value))
            return str(value.device), dtype, tuple(value.shape), data
        return None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, packed: Any) -> object:
        place, dtype, shape, data = packed
        if place == "numpy":
            return (
                importlib.import_module("numpy")
                .frombuffer(bytearray(data), dtype)
                .reshape(shape)[()]
            )
        torch = importlib.import_module("torch")
        if not data:
            return torch.empty(shape, dtype=getattr(torch, dtype), device=place)
        return (
            torch.frombuffer(bytearray(data), dtype=getattr(torch, dtype)).reshape(shape).to(place)
        )


def export(instances: Instances, request: Export, mode: str) -> None:
    with instances.garbage.in_new_memory():
        answer = answer_of(instances, instances.fresh(request.case, request.variant, mode))
    with open(request.file, "wb") as stream:
        _Packer(stream, protocol=5).dump(answer.like(request.written))


def judge_export(instances: Instances, request: JudgeExport, mode: str) -> Checked | None:
    with open(request.file, "rb") as stream:
        answer: Answer = _Unpacker(stream).load()
    own = Oracle(instances, request.case, request.variant, mode, is_other_build=True)
    if answer.output is None and own.output is not None:
        return failed("it returned None")
    verdict = own.judge_answer(None, own.variant, answer)
    if verdict["check"] == "failed":
        pair = [_without(request.folders, it.output) for it in (answer, own.answer)]
        if own.judge(None, own.variant, *pair)["check"] == "passed":
            answer = replace(answer, output=own.output)
    if verdict["check"] != "passed" and _passes_this_sides_check(answer.output, own, request, mode):
        verdict = own.judge_answer(None, own.variant, replace(answer, output=own.output))
    return None if is_blamed(verdict) and not _repeats_itself(own) else verdict


def _passes_this_sides_check(output: Any, own: Oracle, request: JudgeExport, mode: str) -> bool:
    """The class's own `check` and its reference may accept what this variant's output does not."""
    instances, case = own.instances, own.case
    if output is own.output:
        return True
    trusted = Oracle(instances, case, request.trusted, mode) if request.trusted else own
    return trusted.judge(instances.set_up(case), own.variant, output)["check"] == "passed"


def _repeats_itself(own: Oracle) -> bool:
    deadline = time.monotonic() + _SECONDS_FOR_REPEATS
    for _ in range(_MOST_REPEATS):
        again = answer_of(own.instances, own.instances.fresh(own.case, own.variant))
        if is_blamed(own.judge_answer(None, own.variant, again.only(own.answer.left).copied())):
            return False
        if time.monotonic() > deadline:
            break
    return True


def _without(folders: list[str], output: Any) -> Any:
    """A copy whose texts and paths do not tell the sides apart. Its arrays are the same objects."""
    pattern = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    kept: list[Any] = []

    class Packer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if isinstance(value, PurePath | str | bytes) and re.search(pattern, os.fsdecode(value)):
                text = re.sub(pattern, "/", os.fsdecode(value))
                value = os.fsencode(text) if isinstance(value, bytes) else type(value)(text)
            elif arrays.is_numpy(value) and value.dtype.kind in "SU":
                value = _without(folders, value.tolist())
            elif not (arrays.is_tensor(value) or arrays.is_numpy(value)):
                return None
            kept.append(value)
            return len(kept) - 1

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return kept[index]

    Packer(stream := io.BytesIO()).dump(output)
    return Unpacker(io.BytesIO(stream.getvalue())).load()
