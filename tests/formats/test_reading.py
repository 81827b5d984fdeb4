import json
from pathlib import Path

import pytest
from commands import FIXTURES, assert_holds

import opbench
from opbench.formats.writers import render

V1 = (FIXTURES / "report_v1.json").read_text()


def test_a_version_1_report_opens_whole():
    report = opbench.load(FIXTURES / "report_v1.json")
    assert_holds(json.loads(render(report, "json")), json.loads(V1))
    frame = report.to_frame()
    assert list(frame["status"]) == ["ok", "ok", "ok", "wrong", "skipped", "ok"]
    assert frame["speedup_over_torch"][1] == 50


def test_unknown_fields_are_kept():
    Path("r.json").write_text(V1.replace('"calls"', '"added": [1], "calls"'))
    assert '"added": [1]' in render(opbench.load("r.json"), "json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_redirected_by_powershell(encoding):
    Path("r.json").write_text(V1, encoding, newline="\r\n")
    assert opbench.load("r.json") == opbench.load(FIXTURES / "report_v1.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("hello", "not an opbench report"),
        ("[1]", "not an opbench report"),
        ('{"format": "opbench-comparison"}', "its format is 'opbench-comparison'"),
        ('{"format": "opbench-report", "version": 1}', 'no "results"'),
        (V1.replace('"version": 1', '"version": 2'), "version 2 is newer"),
        (V1.replace('"version": 1', '"version": true'), "version must be a whole number"),
        (V1.replace('"method": 1', '"method": 1, "method": 2'), "'method' appears twice"),
        (V1.replace("[2.0,", "[NaN,"), r"results\[1\].samples\[0\].us\[0\]: .*finite"),
        (V1.replace("[2.0,", "[-2.0,"), "greater than or equal to 0"),
        (V1.replace('"wrong"', '"ok"'), "ok but has no times"),
        (V1 + V1, "invalid JSON: Extra data"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_an_unusable_file_gets_one_line(text, cause):
    Path("r.json").write_text(text)
    with pytest.raises(opbench.InputError, match=f"^r.json: .*{cause}") as raised:
        opbench.load("r.json")
    assert "\n" not in str(raised.value)


def test_a_cut_anywhere_is_called_truncated():
    for length in range(1, len(V1) - 2, 7):
        Path("r.json").write_text(V1[:length])
        with pytest.raises(opbench.InputError, match="truncated"):
            opbench.load("r.json")
