"""The script for a recorded call. Only a call that both sides have replayed gets one."""

import keyword
import math
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

from ...report.comparison import Row
from ...suite.recorded.values_file import DTYPES, Array, Place, read_array
from .script import Script, calls_and_samples

if TYPE_CHECKING:
    from ...suite.recorded.layout import Invocation, Storage, Tensor

_MOST_FLOATS_INLINE, _MOST_INTEGERS_INLINE = 16, 256
_IN_PLACE = re.compile(r".*[^_]_|__i\w+__")
_SETTERS = {
    "grad": "torch.set_grad_enabled({!r})",
    "flush_denormal": "torch.set_flush_denormal({!r})",
    "mkldnn": "torch.backends.mkldnn.enabled = {!r}",
    "deterministic": "torch.use_deterministic_algorithms({!r})",
    "matmul_precision": "torch.set_float32_matmul_precision({!r})",
    "engine": "torch.backends.quantized.engine = {!r}",
}


def call_script(arguments: dict[str, Any], row: Row, stem: str, changes_inputs: bool) -> Script:
    """`arguments` are those of the call's case."""
    invocation: Invocation = arguments["call"]["invocation"]
    source = _Source(invocation, Path(arguments["values_file"]), arguments["places"], stem)
    given = [*map(source.value, invocation["args"])]
    given += [_keyword(name, source.value(it)) for name, it in invocation["kwargs"].items()]
    call = f"{_operator(row.operator)}({', '.join(given)})"
    if row.params.get("device", "meta") != "meta":
        call = f"({call}, torch.accelerator.synchronize())"
    is_in_place = changes_inputs or bool(_IN_PLACE.fullmatch(row.operator.split(".")[1]))
    calls, samples = calls_and_samples(row, is_in_place)
    if is_in_place:
        timing = [f"times = [timeit.timeit(prepare(), number=1) for _ in range({samples})]"]
    else:
        totals = f"timeit.repeat(prepare(), repeat={samples}, number={calls})"
        timing = [f"times = [total / {calls} for total in {totals}]"]
    settings = {"grad": False} | invocation["settings"]
    body = [
        *(_SETTERS[name].format(value) for name, value in settings.items()),
        *(["HERE = os.path.dirname(os.path.abspath(__file__))"] if source.data else []),
        "",
        "",
        "def prepare():",
        "    torch.manual_seed(0)",
        *(f"    {line}" for line in source.lines),
        f"    return lambda: {call}",
        "",
        "",
        *timing,
    ]
    return Script(["import torch"], body, source.data)


class _Source:
    """Writes the lines that make a call's arguments."""

    def __init__(
        self, invocation: "Invocation", file: Path, places: dict[str, Place], stem: str
    ) -> None:
        self._file, self._places, self._stem = file, places, stem
        self.lines: list[str] = []
        self.data: dict[str, bytes] = {}
        flats = [self._storage(it, index) for index, it in enumerate(invocation["storages"])]
        users = Counter(tensor["storage"] for tensor in invocation["tensors"])
        for index in sorted(index for index, count in users.items() if count > 1):
            self.lines.append(f"shared{index} = {flats[index]}")
            flats[index] = f"shared{index}"
        for index, tensor in enumerate(invocation["tensors"]):
            self.lines.append(f"x{index} = {flats[tensor['storage']]}{_view(tensor)}")

    def value(self, value: Any) -> str:
        match value:
            case list():
                return f"[{', '.join(map(self.value, value))}]"
            case {"made_by": operator, "args": args}:
                made = f"{_operator(operator)}({', '.join(map(self.value, args))})"
                self.lines.append(f"{(name := f'made{len(self.lines)}')} = {made}")
                return name
            case {"tensor": index}:
                return f"x{index:d}"
            case {"device": device}:
                return f"torch.device({device!r})"
            case {"torch": name}:
                return f"torch.{name}"
            case {"float": text}:
                return f"float({text!r})"
            case {"complex": parts}:
                return f"complex({', '.join(map(_number, parts))})"
        return _number(value)

    def _storage(self, storage: "Storage", index: int) -> str:
        moved = "" if storage["device"] == "cpu" else f".to({storage['device']!r})"
        if storage["values"] is None:
            return f"torch.zeros({storage['size']}, dtype=torch.{storage['dtype']}){moved}"
        array = read_array(self._file, Place(*self._places[storage["values"]]))
        return self._filled(storage, array, f"{self._stem}.{index}.bin") + moved

    def _filled(self, storage: "Storage", array: Array, file_name: str) -> str:
        dtype, size, stored = f"torch.{storage['dtype']}", storage["size"], DTYPES[array.code][0]
        known = np.frombuffer(array.data, ml_dtypes.bfloat16 if array.code == "BF16" else stored)
        is_float, is_bytes = "float" in stored, stored == "uint8" != storage["dtype"]
        most = _MOST_FLOATS_INLINE if is_float else _MOST_INTEGERS_INLINE
        if len(known) == size <= most and not is_bytes:
            numbers = (known.astype(float) if is_float else known).tolist()
            return f"torch.tensor([{', '.join(map(_number, numbers))}], dtype={dtype})"
        if storage["is_exact"]:
            self.data[file_name] = array.data
            path = f"os.path.join(HERE, {file_name!r})"
            read = f"torch.from_file({path}, size={len(known)}, dtype=torch.{stored})"
            return f"{read}.clone().{'view' if is_bytes else 'to'}({dtype})"
        if is_bytes:
            return f"torch.randn({size}).to({dtype})"
        if not is_float:
            return (
                f"torch.randint({known.min():d}, {int(known.max()) + 1}, [{size}], dtype={dtype})"
            )
        return _like(known.astype(float), size) + ("" if stored == "float32" else f".to({dtype})")


def _like(values: Any, size: int) -> str:
    """Random values of the same centre, spread and range."""
    usable = values[abs(values) < 1e30]
    usable = usable if len(usable) else np.zeros(1)
    normal = f"torch.normal({usable.mean():#.3g}, {usable.std():#.3g}, [{size}])"
    return f"{normal}.clamp({usable.min():#.3g}, {usable.max():#.3g})"


def _view(tensor: "Tensor") -> str:
    offset = f", {tensor['offset']}" if tensor["offset"] else ""
    return f".as_strided({tensor['shape']}, {tensor['strides']}{offset})"


def _number(value: object) -> str:
    is_special = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_special else repr(value)


def _operator(name: str) -> str:
    text = "torch.ops"
    for part in name.split("."):
        text = f"{text}.{part}" if _is_a_name(part) else f"getattr({text}, {part!r})"
    return text


def _keyword(name: str, value: str) -> str:
    return f"{name}={value}" if _is_a_name(name) else f"**{{{name!r}: {value}}}"


def _is_a_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
