"""CSV, safe to open in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from ...report.comparison import Comparison
from ...report.history import History, Night
from ...report.model import Report
from ...report.profile import Profile
from ...report.rows import COLUMNS, IDENTITY, RECORDED, result_rows, verdict_columns, verdict_rows


def write_rows(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return stream.getvalue()


def write_report(report: Report) -> str:
    return write_rows(COLUMNS, result_rows(report))


def write_profile(profile: Profile) -> str:
    """The profiler's rows."""
    columns = ["variant", "name", "calls", "self_us", "total_us"]
    rows = (
        {"variant": own.variant, **vars(row)} for own in profile.profiles for row in own.operators
    )
    return write_rows(columns, rows)


def write_history(history: History) -> str:
    """One row for each night of each trend. A change is on its first night at the new level."""
    columns = [*IDENTITY, "machine", *Night.model_fields, "best_us", "change", "ratio", "commits"]

    def rows() -> Iterator[dict[str, Any]]:
        for trend in history.trends:
            changes = {each.first_after: each for each in trend.changes}
            of_memory = {each.first_after: each.ratio for each in trend.memory_changes}
            for night, us, peak in zip_longest(trend.nights, trend.us, trend.peak_bytes):
                change = vars(changes[night]) if night in changes else {}
                found = {name: change.get(name) for name in ("ratio", "commits")}
                yield (
                    vars(trend)
                    | vars(history.nights[night])
                    | found
                    | {"best_us": us, "change": change.get("kind")}
                    | {"peak_bytes": peak, "peak_ratio": of_memory.get(night)}
                )

    return write_rows([*columns, *RECORDED, "peak_bytes", "peak_ratio"], rows())


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value  # or a spreadsheet would run it as a formula
    return value


def write_comparison(comparison: Comparison) -> str:
    return write_rows(verdict_columns(comparison), verdict_rows(comparison))
