"""Slower calls that are too small a part of their model to fail a gate."""

import pytest

from opbench.analysis.matching import row_for
from opbench.analysis.memory import judge_memory
from opbench.analysis.minor_calls import harmless_ratios, mark_minor
from opbench.report.comparison import Comparison, Origin
from opbench.report.model import Result

MODEL = Result(
    operator="m", name="m", variant="torch", is_whole_model=True, best_us=1000, median_us=1000
)


def call(name, count, us, **fields):
    return Result(
        operator=name, name=name, variant="torch", count=count, best_us=us, median_us=us, **fields
    )


def judged(*changes, strict=False):
    """Each change is a call with its verdict and further fields. The model itself is the same."""
    rows = [row_for(MODEL, MODEL, "same", "", ratio=1)]
    rows += [row_for(it, it, verdict, "", **fields) for it, verdict, fields in changes]
    mark_minor(rows, harmless_ratios([MODEL, *(change[0] for change in changes)]), 0.05)
    return Comparison(before=Origin(label="a"), after=Origin(label="b"), rows=rows, strict=strict)


@pytest.mark.parametrize(("count", "ratio", "code"), [(1, 3, 0), (6, 3, 1), (1, 20, 1)])
def test_a_call_fails_the_gate_once_it_adds_a_hundredth_to_the_model(count, ratio, code):
    comparison = judged((call("view", count, 1), "slower", {"ratio": ratio}))
    assert (comparison.exit_code, comparison.rows[1].is_minor) == (code, not code)
    assert comparison.rows[1].verdict == "slower"


def test_many_small_slowdowns_add_up():
    comparison = judged(*((call(f"op{i}", 1, 8), "slower", {"ratio": 2}) for i in range(10)))
    assert comparison.exit_code == 1 and "together add 8%" in repr(comparison)


@pytest.mark.parametrize(("high", "code"), [(2, 0), (20, 4)])
def test_a_doubt_holds_the_gate_up_only_if_the_call_could_matter(high, code):
    fields = {"ratio": 1.5, "high": high, "doubt": "slower"}
    assert judged((call("view", 1, 1), "inconclusive", fields), strict=True).exit_code == code


def test_wrong_outputs_and_memory_are_never_minor():
    assert judged((call("view", 1, 1), "failed", {})).exit_code == 3
    fields = {"ratio": 1, "judgements": [judge_memory("held_memory", [1], [2**20], 0.1)]}
    assert judged((call("view", 1, 1), "slower", fields)).exit_code == 1


def test_a_call_that_went_does_not_hold_up_a_model_that_was_judged():
    assert judged((call("copy", 1, 100), "missing", {}), strict=True).exit_code == 0


def test_without_the_model_its_recorded_time_or_the_sum_of_the_calls_stands_in():
    stored, bare = call("a", 2, 5, model_us=2000), call("a", 2, 5)
    assert harmless_ratios([stored])[stored.identity] == pytest.approx(3)
    assert harmless_ratios([bare, call("b", 1, 490)], 0.5)[bare.identity] == pytest.approx(2)
