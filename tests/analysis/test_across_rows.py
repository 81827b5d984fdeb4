"""Judgements of any metric, and what shows only across a comparison's rows."""

import json

import pytest
from commands import FIXTURES, write
from reports import result

import opbench
from opbench.analysis.why.across_rows import join_findings
from opbench.formats.readers import load_any
from opbench.formats.views import reasons
from opbench.formats.writers import render
from opbench.report.comparison import Cause, Judgement
from opbench.report.recorded import added_us


def compared(before, after, **options):
    reports = (opbench.Report.model_validate({"results": it}) for it in (before, after))
    return opbench.compare(*reports, **options)


def words_of(comparison, form="table"):
    return " ".join(render(comparison, form).split())


@pytest.mark.parametrize("form", ["table", "markdown", "junit", "html", "csv", "json"])
def test_every_format_shows_a_metric_that_it_has_never_heard_of(form):
    comparison = compared([result()], [result()])
    energy = Judgement(metric="energy", unit="joules", before=2, after=7.25, verdict="slower")
    comparison.rows[0].add(energy)
    assert comparison.exit_code == 1 and not comparison.rows[0].is_memory_regression
    assert "energy" in (text := words_of(comparison, form)) and "7.25" in text


def test_compare_judges_peak_memory_only_if_asked_and_says_where_it_cannot():
    before, after = ([result(peak_bytes=peak)] for peak in (2**20, 2**21))
    assert compared(before, after).exit_code == 0
    (row,) = compared(before, after, memory_threshold="10%").rows
    assert [(it.metric, it.verdict) for it in row.judgements] == [
        ("time", "same"),
        ("peak_memory", "slower"),
    ]
    assert (row.verdict, row.after_peak_bytes, row.is_memory_regression) == ("slower", 2**21, True)
    assert compared([result()], after, memory_threshold="10%").exit_code == 4


def test_a_stored_row_without_judgements_reads_as_it_did():
    stored = json.loads((FIXTURES / "comparison_v1.json").read_text())
    reason = (
        "peak memory grew from 1.00 MiB to 4.00 MiB, and --memory-threshold is 10%; its time is "
        "not 5% slower (3 process pairs); unstable: it waited; stop other work on the machine"
    )
    numbers = {"ratio": 1, "low": 0.99, "high": 1.01, "before_peak_bytes": 1, "after_peak_bytes": 4}
    stored["rows"][-1] |= numbers | {
        "reason": reason,
        "verdict": "slower",
        "is_memory_regression": True,
    }
    row = load_any(write("old.json", json.dumps(stored))).rows[-1]
    assert row.reason == reason and [it.verdict for it in row.judgements] == ["same", "slower"]
    assert reasons.remarks(row) == reason.partition(";")[0] + "; unstable"
    assert "; its time: as fast (1.01x faster to 1.01x slower); 3 process" in reasons.explanation(
        row
    )


def test_a_models_table_adds_up_when_a_call_is_made_more_often():
    def recorded(times):
        model = result("model.py:build", 5000 + 60 * times, is_whole_model=True)
        return [model, result("aten.gelu.default", 60, count=times)]

    comparison = compared(recorded(2), recorded(4))
    assert [round(it) for it in map(added_us, comparison.rows) if it] == [120]
    assert comparison.exit_code == 0
    assert "it calls aten.gelu.default 4 times, not 2 (+120" in words_of(comparison)


@pytest.mark.parametrize(("ratio", "kind"), [(None, "implementation"), (1.3, "interpreter")])
def test_a_fixed_cost_is_one_finding_and_so_are_one_operators_shapes(ratio, kind):
    def calls(added, factor):
        small = [result(f"aten.op{n}.default", 2 + n / 4 + added, count=n + 1) for n in range(8)]
        return small + [
            result("aten.mm.default", n * factor, params={"n": n}, count=1) for n in (100, 200)
        ]

    comparison = compared(calls(0, 1), calls(1, 2))
    for row in comparison.rows:
        row.why = [Cause(kind="operators", text=f"It is {row.name}.")]
    join_findings(comparison.rows, ratio)
    firsts = {row.name: row.why[0].kind for row in comparison.rows if not row.same_cause_as}
    assert firsts == {"aten.op7.default": kind, "aten.mm.default_n200": "operators"}
    comparison.interpreter_ratio = ratio
    assert words_of(comparison).startswith("The sides have different interpreters") == bool(ratio)
