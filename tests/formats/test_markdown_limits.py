"""Markdown stays within what GitHub accepts, and says what that cost."""

import re
from pathlib import Path

import pytest
from commands import FIXTURES
from reports import result

import opbench
from opbench.formats.writers import render
from opbench.gate.nightly import NightlyFolder
from opbench.report.comparison import Comparison, Origin, Row
from opbench.report.history import History, Night, Trend


def fitted(subject):
    text = render(subject, "markdown")
    assert len(text.encode()) <= 65_536
    return text


def left_out(text, noun):
    return int(re.search(rf"Left out.* ([\d,]+) {noun}", text)[1].replace(",", ""))


def comparison(verdicts, reason="why", **fields):
    rows = [
        Row(operator="Op", name=f"Op_{n}", variant="v", verdict=it, ratio=1 + n, reason=reason)
        for n, it in enumerate(verdicts)
    ]
    return Comparison(before=Origin(label="a"), after=Origin(label="b"), rows=rows, **fields)


def test_a_comparison_that_fits_is_whole():
    whole = comparison(["same"] * 50 + ["slower"], reason="x" * 1000)
    for row in whole.rows:
        row.reason += row.name
    text = fitted(whole)
    assert text.count("x" * 1000) == 51 and "Left out" not in text


@pytest.mark.parametrize("reason", ["why", "漢|" * 200, "\ud800" * 150], ids=range(3))
def test_the_worst_rows_stay_and_the_others_are_counted(reason):
    text = fitted(comparison(["same"] * 20 + ["slower"] * 2000 + ["failed"], reason))
    names = re.findall(r"\| Op_(\d+) \|", text)
    assert names[:3] == ["2020", "2019", "2018"] and "- After: b" in text
    assert len(names) + left_out(text, "rows") == 2021


def test_folded_rows_take_only_the_room_that_is_left():
    text = fitted(comparison(["same"] * 3000 + ["faster"] * 100))
    assert text.count("| faster |") == 100 and text.count("\n</details>\n") == 1
    assert text.count("| same |") + left_out(text, "rows") == 3000


def test_notes_crowd_out_neither_rows_nor_obstacles():
    notes = [f"{number} " + "*" * 700 for number in range(500)]
    text = fitted(comparison(["slower"] * 50, notes=notes, obstacles=["it is incomplete"]))
    assert text.count("| SLOWER |") == 50 and "- Cannot pass: it is incomplete" in text
    assert text.count("- Note: ") + left_out(text, "notes") == 500


def test_one_long_reason_keeps_both_its_ends():
    text = fitted(comparison(["failed"], reason=f"start {'x' * 100_000} end"))
    assert re.search(r"start x+ \.\.\. x+ end\n", text) and "the middle of long texts" in text


def test_a_report_puts_failures_first():
    results = [result(params={"n": n}) for n in range(4000)] + [result("Bad", status="wrong")]
    text = fitted(opbench.Report.model_validate({"results": results}))
    assert text.startswith("#### Bad\n") and "| torch | WRONG |" in text
    assert 1 + text.count("| 10.00 us |") + left_out(text, "rows") == 4001


def test_a_history_puts_failures_first():
    fields = {"operator": "Op", "variant": "v", "machine": "m", "nights": [0], "us": [1.0]}
    trends = [Trend(name=f"Op_{n}", **fields) for n in range(3000)]
    trends[-1].failure = "wrong: off"
    text = fitted(History(folder=".", threshold=0.05, nights=[Night(file="a")], trends=trends))
    assert "is failing: wrong: off" in text and re.findall(r"\| Op_(\d+)", text)[0] == "2999"
    assert text.count("| Op_") + left_out(text, "rows") == 3000


def test_a_profile_keeps_every_table():
    profile = opbench.load(FIXTURES / "profile_v1.json")
    titles = re.findall("#### .*", fitted(profile))
    profile.profiles[1].operators[0].name *= 20_000
    text = fitted(profile)
    assert re.findall("#### .*", text) == titles and "whole model" in text


def test_the_nightly_summary_minds_what_its_step_has_written(monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    Path("step.md").write_text("earlier\n" * 1000)
    markdown = f"### The gate could not run\n\n````\n{'é' * 2**20}\n````\n"
    NightlyFolder(Path("nightly"), print).summarize(markdown)
    written = Path("step.md").read_bytes()
    assert len(written) <= 2**20 and written.decode().endswith("é\n````\n")
    assert Path("nightly/summary.md").read_text("utf-8") == markdown
