"""JSON with one result per line, which can be written piece by piece and reads well in a diff."""

import json

from ...report.comparison import Comparison
from ...report.history import History
from ...report.model import Report, Result


def opening(report: Report) -> str:
    header = json.dumps(report.model_dump(exclude={"results"}), indent=1)
    return header.removesuffix("\n}") + ',\n "results": ['


def entry(result: Result, is_first: bool) -> str:
    return ("\n  " if is_first else ",\n  ") + json.dumps(result.model_dump())


def closing() -> str:
    return "\n ]\n}\n"


def write_report(report: Report) -> str:
    entries = (entry(result, index == 0) for index, result in enumerate(report.results))
    return opening(report) + "".join(entries) + closing()


def write_comparison(comparison: Comparison) -> str:
    return json.dumps(comparison.model_dump(), indent=1) + "\n"


def write_history(history: History) -> str:
    return json.dumps(history.model_dump()) + "\n"
