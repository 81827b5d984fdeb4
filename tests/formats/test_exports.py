import csv
import json
from xml.etree import ElementTree

from commands import opbench
from reports import result, write_report

HOSTILE = '=<b a="&">[red]|\x1b]]>\ud800'


def test_junit_has_a_test_for_each_row_and_keeps_names_as_text():
    names = ["Same", "Slower", "Gone", "Broken", HOSTILE]
    write_report("a.json", [result(name) for name in names])
    after = [
        result("Same"),
        result("Slower", 20),
        result("Broken", status="error"),
        result(HOSTILE),
    ]
    write_report("b.json", after, complete=False)
    done = opbench("compare", "a.json", "b.json", "--format", "junit")
    (suite,) = ElementTree.fromstring(done.stdout)
    assert {case.get("classname"): case[0].tag for case in suite.iter("testcase")} == {
        "Broken": "error",
        "Slower": "failure",
        "Gone": "skipped",
        "Same": "system-out",
        '=<b a="&">[red]|\ufffd]]>\ufffd': "system-out",
        "opbench": "error",
    }
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == list("6121")


def test_the_tracker_gets_one_entry_for_each_time():
    results = [result(), result(direction="backward"), result("Broken", status="error")]
    done = opbench("show", write_report("a.json", results), "--format", "github-action-benchmark")
    entries = json.loads(done.stdout)
    assert [(each["name"], each["unit"], each["value"]) for each in entries] == [
        ("Op [torch]", "us", 10),
        ("Op (backward) [torch]", "us", 10),
    ]
    assert all(each.keys() == {"name", "unit", "value", "range", "extra"} for each in entries)


def test_names_stay_text_in_a_history():
    write_report("nights/a.json", [result(HOSTILE)], cpu="<i>")
    (row,) = csv.DictReader(opbench("history", "nights", "--format", "csv").stdout.splitlines())
    assert row["operator"].startswith("'=")
    markdown = opbench("history", "nights", "--format", "markdown").stdout
    assert "\\<b" in markdown and "\\|" in markdown and "\\<i\\>" in markdown
    assert "[red]| ]]" in opbench("history", "nights").stdout


def test_a_format_that_does_not_fit_is_refused():
    done = opbench("show", write_report("a.json", [result()]), "--format", "junit")
    assert (done.returncode, "a report cannot be shown as junit" in done.stderr) == (2, True)
