"""Numbers as spreadsheets and people write them."""

import re
from collections.abc import Iterable

from ...errors import InputError

_SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_ONLY_GROUPS = re.compile(r"\d{1,3}(\.\d{3}){2,}")
_OTHER_MARK = {".": ",", ",": "."}


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some of these numbers can only be using as their decimal mark."""
    return {
        mark
        for text in texts
        for mark, other in _OTHER_MARK.items()
        if parse_number(text, mark) is not None and parse_number(text, other) is None
    }


def parse_number(text: str, decimal_mark: str) -> float | None:
    point, group = re.escape(decimal_mark), re.escape(_OTHER_MARK[decimal_mark])
    digits = _SPACING.sub("", text.strip())
    pattern = rf"\+?([1-9]\d{{0,2}}({group}\d{{3}})+|\d+|(?={point}\d))({point}\d*)?([eE][-+]?\d+)?"
    if len(digits) > 60 or not re.fullmatch(pattern, digits, re.ASCII):
        return None
    return float(digits.replace(_OTHER_MARK[decimal_mark], "").replace(decimal_mark, "."))


def read_number(text: str, marks: set[str], usual_mark: str, where: str) -> float:
    """1,234 is read by the file's other numbers, or else only if its mark is the usual one."""
    readings = {mark: parse_number(text, mark) for mark in _OTHER_MARK}
    possible = {value for value in readings.values() if value is not None}
    if not possible:
        raise InputError(f"{where}: {text.strip()[:40]!r} is not a time")
    if _ONLY_GROUPS.fullmatch(text.strip()):
        raise InputError(
            f"{where}: {text.strip()} looks like a time whose six decimals a spreadsheet took for "
            "thousands; use the file as it was written"
        )
    if len(possible) == 1:
        return possible.pop()
    if len(marks) == 1 or (not marks and usual_mark in text):
        return readings[min(marks, default=usual_mark)] or 0.0
    raise InputError(
        f"{where}: {text.strip()} could be {min(possible):g} or {max(possible):g}; "
        "write the times with a decimal point and no thousands separator"
    )
