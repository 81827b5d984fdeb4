"""CSV, safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..comparison import Comparison, Row
from ..model import Report
from ..profile import Profile
from ..rows import COLUMNS, result_rows


def write_rows(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return stream.getvalue()


def write_report(report: Report) -> str:
    return write_rows(COLUMNS, result_rows(report.results))


def write_profile(profile: Profile) -> str:
    """The profiler's rows."""
    columns = ["variant", "name", "calls", "self_us", "total_us"]
    rows = (
        {"variant": own.variant, **vars(row)} for own in profile.profiles for row in own.operators
    )
    return write_rows(columns, rows)


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value  # or a spreadsheet would run it as a formula
    return value


def write_comparison(comparison: Comparison) -> str:
    return write_rows(list(Row.model_fields), map(vars, comparison.rows))
