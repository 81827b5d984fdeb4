"""Recorded calls and the causes of slowdowns, in every format."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest
from pages import judged_comparison
from reports import result

import opbench
from opbench.analysis.memory import judge_memory
from opbench.formats.writers import render
from opbench.formats.writers.markdown import escape
from opbench.report.comparison import Cause

CAUSES = [
    Cause(kind="operators", text="Head also calls <aten::copy_>."),
    Cause(kind="memory", text="It has more page faults."),
]
COMMAND = "opbench gate --test-name '```'"


def call(operator, us, count, **fields):
    params = {"self": "f32[8, 768]"}
    return result(f"aten.{operator}.default", us, params=params, count=count, **fields)


def model(us):
    return result("model.py:build", us, is_whole_model=True)


def report_of(*results):
    return opbench.Report.model_validate({"results": results})


def words_of(subject, format_name="table"):
    text = subject._repr_html_() if format_name == "notebook" else render(subject, format_name)
    return " ".join(text.split())


def operators_in(text):
    return list(dict.fromkeys(re.findall(r"aten\.(\w+)\.default", text)))


@pytest.fixture
def gated():
    before = [call("mul", 10, 1), call("addmm", 100, 20), call("gelu", 5, 2), call("view", 1, 1)]
    after = [call("mul", 40, 1), call("addmm", 130, 20), call("erf", 9, 2), call("view", 2, 1)]
    comparison = opbench.compare(report_of(*before, model(2100)), report_of(*after, model(2730)))
    rows = {row.operator.split(".")[1]: row for row in comparison.rows}
    rows["addmm"].why, rows["addmm"].command = CAUSES, COMMAND
    rows["view"].is_minor = True
    return comparison


@pytest.mark.parametrize("format_name", ["table", "markdown", "notebook"])
def test_a_run_ranks_calls_by_their_time_in_all(format_name):
    calls = [
        call("item", 1, 1, status="skipped", reason="this torch lacks it", model_us=400),
        call("mul", 50, 1, model_us=400),
        call("add", 10, 13, module="layers.0", model_us=400),
    ]
    text = words_of(report_of(*calls, model(200)), format_name)
    assert operators_in(text) == ["add", "mul", "item"] and "layers.0" in text
    assert re.search("add up to 180.0 us, which is 90% of the whole model.*s 200.0 us", text)
    assert "1 call without a time: aten.item.default" in text and "this torch lacks it" in text
    assert re.search("45% of .* when it was recorded", words_of(report_of(*calls), format_name))


def test_a_call_shows_its_id_only_if_nothing_else_tells_it_apart():
    params = [{"tensors": f"float32 {n}", "id": id} for n, id in ((8, "aa"), (8, "bb"), (9, "cc"))]
    calls = [result("aten.t.default", params=it, count=1, module="m" * 60) for it in params]
    details = re.findall(r"(float32 .*?); in m", words_of(report_of(*calls)))
    assert details == ["float32 8; id=aa", "float32 8; id=bb", "float32 9"]


def test_each_thread_count_has_its_own_share():
    results = [
        each | {"threads": threads}
        for threads, us in ((1, 80), (2, 50))
        for each in (call("add", us, 1), model(100))
    ]
    report = report_of(*results)
    assert re.findall(r"which is (\d+)%", words_of(report)) == ["80", "50"]
    assert list(report.to_frame().share_of_model.dropna()) == [0.8, 0.5]


@pytest.mark.parametrize("format_name", ["table", "markdown", "notebook"])
def test_a_comparison_leads_with_the_model(gated, format_name):
    text = words_of(gated, format_name)
    assert text.index("The whole model: SLOWER, 1.3x slower") < text.index("aten.")
    assert operators_in(text) == ["addmm", "mul", "view", "erf", "gelu"]
    assert text.index("Calls that came") < text.index("erf") < text.index("Calls that went")
    assert "slower (minor)" in text and "4 slower (1 too small to fail the gate)" in text


@pytest.mark.parametrize("format_name", ["table", "markdown", "notebook", "csv", "junit"])
def test_every_format_says_why(gated, format_name):
    text = words_of(gated, format_name)
    assert re.search(r"Head also calls \S+copy\S+\. It has more page faults\.", text)
    assert "opbench gate --test-name" in text
    assert ("<aten::copy_>" in text) == (format_name in ("table", "csv"))


def test_minor_calls_leave_no_doubt_and_share_one_note():
    report = report_of(model(100), call("view", 1, 1), call("t", 1, 1))
    comparison = opbench.compare(report, report)
    for row in comparison.rows[1:]:
        row.verdict, row.is_minor = "inconclusive", True
    text = words_of(comparison)
    assert text.endswith("Pass: 2 inconclusive, 1 same") and text.count("too small a part") == 1


def test_many_undecided_minor_calls_become_a_count():
    report = report_of(*(call(f"tiny{index}", 1, 1) for index in range(11)), call("mm", 99, 1))
    comparison = opbench.compare(report, report)
    for row in comparison.rows:
        if "tiny" in row.operator:
            row.verdict, row.is_minor = "inconclusive", True
    text = words_of(comparison)
    assert "tiny" not in text and "aten.mm" in text and "Not shown: 11 undecided calls" in text
    assert "tiny10" in render(comparison, "markdown")


def test_a_command_cannot_leave_its_block(gated):
    assert f"    ````sh\n    {COMMAND}\n    ````\n" in render(gated, "markdown")


def test_a_minor_call_is_no_failure_in_junit(gated):
    cases = ElementTree.fromstring(render(gated, "junit")).iter("testcase")
    tags = {case.get("classname"): case[0].tag for case in cases}
    assert (tags["aten.view.default"], tags["aten.mul.default"]) == ("system-out", "failure")


@pytest.mark.parametrize("format_name", ["table", "markdown", "junit"])
def test_a_memory_regression_leads_with_the_memory(format_name):
    comparison = opbench.compare(report_of(result()), report_of(result()))
    (row,) = comparison.rows
    row.add(judge_memory("peak_memory", [2**20], [2**22], 0.1))
    text = words_of(comparison, format_name)
    assert "peak memory grew from 1.00 MiB to 4.00 MiB, and 10% more is allowed; its time" in text


def test_new_columns_come_last(gated):
    identity = "operator,name,params,variant,direction,mode,threads"
    text = render(gated, "csv")
    assert text.startswith(
        f"{identity},before_us,after_us,ratio,low,high,threshold,verdict,reason,host,doubt,command,"
    )
    rows = {row["operator"]: row for row in csv.DictReader(io.StringIO(text))}
    assert list(rows["aten.mul.default"]) == list(gated.to_frame().columns)
    assert rows["aten.addmm.default"]["why_kinds"] == "operators,memory"
    added = [float(rows[f"aten.{name}.default"]["added_us"]) for name in ("addmm", "erf", "gelu")]
    assert added == pytest.approx([600, 18, -10], rel=0.02)
    assert ",group,count,module," in render(report_of(call("add", 1, 1)), "csv")


def test_a_comment_folds_no_row_whose_memory_or_compilation_moved():
    shown, _, folded = render(judged_comparison(), "markdown").partition("<details>")
    for cell in ("10.0 MiB (GREW)", "1.0 MiB (shrank)", "2.500 s (inconclusive)", "> 1 (GREW)"):
        assert cell in shown
    assert "graph break at net.py:7" in shown and folded.startswith("<summary>11 same")


@pytest.mark.parametrize("format_name", ["table", "markdown"])
def test_a_models_memory_and_its_calls_are_shown(gated, format_name):
    for row, mib in zip(gated.rows, range(2, 9), strict=False):
        row.add(judge_memory("peak_memory", [9 * 2**20], [mib * 2**20], 0.1))
    assert words_of(gated, format_name).count("MiB (shrank)") == len(gated.rows)


def test_the_sides_have_the_names_that_the_causes_use(gated):
    assert re.search("Before: .*, called base After: .*, called head", words_of(gated))


@pytest.mark.parametrize(
    ("module", "shown"), [("2", "model[2]"), ("10.conv", "model[10].conv"), ("up.2", "up.2")]
)
def test_a_numbered_module_reads_as_an_index(module, shown):
    assert f"| {escape(shown)} |" in render(report_of(call("add", 1, 1, module=module)), "markdown")
