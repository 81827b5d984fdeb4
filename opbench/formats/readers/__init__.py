"""Opens stored results, of any known format, by their content."""

import gc
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...report.comparison import Comparison
from ...report.model import Report
from ...text_files import decode
from . import (
    google_benchmark,
    op_bench_csv,
    op_bench_json,
    op_bench_log,
    opbench_json,
    pytest_benchmark,
)
from .files import TOO_LARGE, read_bytes
from .imported import Occurrence, parse_occurrence, report_of
from .json_text import parse_json, require_room_for_models
from .web_page import without_markup

_LOOKS_LIKE_JSON = re.compile(r'\s*(\{|\[\s*([\[\]{"]|\d+\s*[,\]]|$))')
_FENCED = re.compile(r"\s*```\w*[ \r]*(\n.*)```\s*", re.DOTALL)
_UNKNOWN = (
    "not an opbench report, nor results of operator_benchmark, Google Benchmark or pytest-benchmark"
)


def load(path: str | os.PathLike[str], *, occurrence: str | int | None = None) -> Report:
    """Reads a report. Raises InputError, with the file and the cause, if it cannot.

    Where another tool's file has a case several times, `occurrence` says which to take:
    "first", "last" or a number from 1.
    """
    stored = load_any(Path(path), occurrence)
    if isinstance(stored, Comparison):
        raise InputError(f"{path}: not an opbench report: its format is {stored.format!r}")
    return stored


def load_any(path: Path, occurrence: str | int | None = None) -> Report | Comparison:
    with suppress(MemoryError):
        return _loaded(path, parse_occurrence(occurrence))
    # By now the traceback has let go of what was read, so there is room for a message.
    raise InputError(f"{path}: {TOO_LARGE}")


def _loaded(path: Path, wanted: Occurrence) -> Report | Comparison:
    data = read_bytes(path)
    # A log may hold any bytes between its own lines.
    text = decode(data, path, errors="replace")
    if "\ufffd" in text and _LOOKS_LIKE_JSON.match(text):
        text = decode(data, path)
    del data
    was_collecting = gc.isenabled()
    gc.disable()  # a large report makes a million objects and no cycles
    try:
        return _parsed(text, wanted)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    finally:
        if was_collecting:
            gc.enable()


def _parsed(text: str, occurrence: Occurrence) -> Report | Comparison:
    if not text or text.isspace():
        raise InputError("the file is empty")
    text = text if _LOOKS_LIKE_JSON.match(text) else without_markup(text)
    fenced = _FENCED.fullmatch(text)
    if _LOOKS_LIKE_JSON.match(bare := fenced[1] if fenced else text):
        try:
            data = _json_in(bare)
        except InputError:
            if not op_bench_log.recognizes(text):  # a log may well start with a bracket
                raise
        else:
            require_room_for_models(bare)
            return _from_json(data, occurrence)
    for reader in (op_bench_log, op_bench_csv):
        if reader.recognizes(text):
            return report_of(reader.read(text), occurrence)
    raise InputError(_UNKNOWN)


def _json_in(text: str) -> Any:
    try:
        return parse_json(text)
    except InputError:
        if google_benchmark.recognizes(data := google_benchmark.parse_leniently(text)):
            return data
        raise


def _from_json(data: Any, occurrence: Occurrence) -> Report | Comparison:
    if isinstance(data, dict) and "format" in data:
        return opbench_json.read(data)
    for reader in (pytest_benchmark, google_benchmark, op_bench_json):
        if reader.recognizes(data):
            return report_of(reader.read(data), occurrence)
    raise InputError("it holds no results" if data == [] else _UNKNOWN)
