"""operator_benchmark's CSV, also after a spreadsheet has saved it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from ...errors import InputError
from .imported import Entry, Found, microseconds
from .numbers import decimal_marks, parse_number, read_number

BACKWARD_SUFFIX = "_BACKWARD"

_MOST_TITLE_ROWS = 50
_COLUMNS = {
    "framework": "benchmarkingframework",
    "operator": "benchmarkingmodulename",
    "name": "casename",
    "tag": "tag",
    "backward": "runbackward",
    "time": "executiontime",
    "peak": "peakmemory",
}
_TRUE = ("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "vero")


def recognizes(text: str) -> bool:
    return _delimiter_of(text) is not None


def read(text: str) -> Found:
    delimiter = _delimiter_of(text) or ","
    found, rows = Found("operator_benchmark CSV"), list(_named_rows(text, delimiter))
    marks = decimal_marks({cells[key] for _, cells, _ in rows for key in ("time", "peak")})
    # Spreadsheets choose semicolons where the comma is the decimal mark.
    usual_mark = "," if delimiter == ";" else "."
    for where, cells, unit in rows:
        if not (name := _unguarded(cells["name"])):
            if cells["time"]:
                found.notes.append(f"{where}: a time with no case name was left out")
            continue
        is_backward = name.endswith(BACKWARD_SUFFIX) or cells["backward"].lower() in _TRUE
        value = read_number(cells["time"], marks, usual_mark, where)
        found.entries.append(
            Entry(
                where,
                name.removesuffix(BACKWARD_SUFFIX),
                [microseconds(value, unit, where)],
                _unguarded(cells["operator"]) or None,
                variant="caffe2" if cells["framework"].lower() == "caffe2" else "torch",
                direction="backward" if is_backward else "forward",
                tag=cells["tag"] or None,
                peak_kb=parse_number(cells["peak"], min(marks, default=usual_mark)),
            )
        )
    del found.notes[5:]
    return found


def _columns_of(row: list[str]) -> dict[str, int] | None:
    """Where each known column is, if this row is a header."""
    plain = [re.sub(r"\(.{0,9}\)|[^a-z]", "", cell.lower()) for cell in row[:200]]
    found = {key: plain.index(title) for key, title in _COLUMNS.items() if title in plain}
    if not (found.keys() >= {"name", "time"} or len(found) > 2):
        return None
    if len(found) < sum(title in _COLUMNS.values() for title in plain):
        raise InputError("the CSV's header names one column twice")
    for key, title in (("name", "Case Name"), ("time", "Execution Time")):
        if key not in found:
            raise InputError(f"the CSV has no column {title!r}")
    return found


def _delimiter_of(text: str) -> str | None:
    lines = islice(re.finditer(r"[^\r\n]+", text[: 2**16]), _MOST_TITLE_ROWS)
    return next(
        (mark for line in lines for mark in ",;\t|" if _columns_of(line[0].split(mark))), None
    )


def _named_rows(text: str, delimiter: str) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each row's place, its cells by column, and the unit of its time."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    columns, width, unit = None, 0, "us"
    try:
        for row in filter(any, reader):
            cells, where = [cell.strip() for cell in row], f"line {reader.line_num}"
            if header := _columns_of(cells):  # appended files may each have their own
                columns, width = header, len(cells)
                stated = re.search(r"\((.*)\)", cells[header["time"]])
                unit = stated[1] if stated else "us"
            elif columns and not _is_remark(cells, width):
                needed = max(columns["name"], columns["time"]) + 1
                # A row that stops at its time may have lost some of the digits too.
                if any(cells[width:]) or len(cells) < min(needed + 1, width):
                    raise InputError(f"{where}: it has {len(cells)} cells, and the header {width}")
                cells += [""] * width
                yield where, {k: cells[columns[k]] if k in columns else "" for k in _COLUMNS}, unit
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def _is_remark(cells: list[str], width: int) -> bool:
    """One cell, unless it is a row with another delimiter; or the rule of a Markdown table."""
    has_other_cells = any(cells[0].count(mark) >= max(width - 2, 1) for mark in ",;\t")
    return not (any(cells[1:]) or has_other_cells) or not "".join(cells).strip("-: ")


def _unguarded(cell: str) -> str:
    """Without the quote that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell)
