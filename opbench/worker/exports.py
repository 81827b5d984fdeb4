"""Carries an output from one side of a gate to the other, whose libraries may be other versions."""

import base64
import importlib
import io
import os
import pickle
from dataclasses import replace
from typing import Any

from . import arrays
from .checking import PASSED, Oracle, failed, unchecked
from .holdings import data_of, is_data, reachable
from .instances import Made
from .protocol import Checked


def input_digests(made: Made) -> dict[str, int | None]:
    """A checksum of each input. To be asked before the first call."""
    data = data_of(made.instance)
    found = {name: arrays.digest(data[name].value) for name in made.input_names if name in data}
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


def pack(output: object) -> str:
    stream = io.BytesIO()
    _Packer(stream, protocol=5).dump(output)
    return base64.b64encode(stream.getbuffer()).decode()


def judge_packed(packed: str, own: Oracle, trusted: Oracle | None) -> Checked:
    """A foreign output is right if it is this variant's, or passes this side's check."""
    actual = _Unpacker(io.BytesIO(base64.b64decode(packed))).load()
    if actual is None:
        return unchecked("it returns None") if own.output is None else failed("it returned None")
    own.tolerance = replace(own.tolerance, is_other_build=True)
    verdict = own.judge(None, own.variant, actual)
    if verdict == PASSED:
        return verdict
    oracle = trusted or own
    by_own_check = oracle.judge(oracle.instances.set_up(own.case), own.variant, actual)
    return verdict if verdict["check"] == "failed" and by_own_check != PASSED else by_own_check
