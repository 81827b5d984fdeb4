"""The input of github-action-benchmark's `customSmallerIsBetter` tool."""

import json
from typing import Any

from ...report.model import Report, Result
from ..views.grid import one_line, show_time
from ..views.summary import case_title


def write_report(report: Report) -> str:
    entries = [_entry(report, result) for result in report.results if result.status == "ok"]
    return json.dumps(entries, indent=1) + "\n"


def _entry(report: Report, result: Result) -> dict[str, Any]:
    """The best time, since the tracker compares separate runs, and only that repeats in them."""
    bests = [min(process.us) for process in result.samples if process.us]
    spread = {"range": f"+{max(bests) - min(bests):.4g}"} if len(bests) > 1 else {}
    details = [f"median {show_time(result.median_us)}", report.cpu_of(result)]
    return {
        "name": one_line(f"{case_title(result)} [{result.variant}]"),
        "unit": "us",
        "value": result.best_us,
        **spread,
        "extra": "\n".join(map(str, filter(None, details))),
    }
