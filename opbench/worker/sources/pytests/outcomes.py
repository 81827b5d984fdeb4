"""Turns pytest's reports into the status of a result."""

import json
import os
from typing import Any

import pytest

from ...protocol import TestOutcome
from .fixture import BenchmarkFixture


def outcome_of(
    reports: list[pytest.TestReport], fixture: BenchmarkFixture | None, was_measured: bool
) -> TestOutcome:
    group = fixture.group if fixture else None
    outcome: TestOutcome = {
        "status": "ok",
        "reason": None,
        "detail": "",
        "group": None if group is None else str(group),
        "extra_info": _as_plain_data(fixture.extra_info if fixture else {}),
    }
    if failed := next((report for report in reports if report.failed), None):
        reason = reason_in(failed)
        is_assertion = failed.when == "call" and reason.startswith(("assert", "AssertionError"))
        outcome["status"] = "wrong" if is_assertion else "error"
        outcome["reason"], outcome["detail"] = reason, failed.longreprtext[-4000:]
    elif skipped := next((report for report in reports if report.skipped), None):
        outcome["status"], outcome["reason"] = "skipped", reason_in(skipped)
    elif not was_measured:
        outcome["status"], outcome["reason"] = "skipped", "it gave its fixture nothing to time"
    return outcome


def reason_in(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"it is expected to fail: {report.wasxfail}".removesuffix(": ")
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].removeprefix("Skipped: ")
    if crash := getattr(report.longrepr, "reprcrash", None):
        message = crash.message.strip().partition("\n")[0]
        return f"{message:.400} ({os.path.basename(crash.path)}:{crash.lineno})"
    lines = report.longreprtext.strip().splitlines() or ["it failed"]
    errors = [line.removeprefix("E").strip() for line in lines if line.startswith("E ")]
    return f"{(errors or lines)[-1]:.400}"


def _as_plain_data(info: Any) -> dict[str, Any]:
    def plain(value: Any) -> object:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return dict(json.loads(json.dumps(dict(info), default=plain, skipkeys=True)))
