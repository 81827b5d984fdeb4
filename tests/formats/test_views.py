"""The wording and the grouping that every format shares."""

import pytest
from reports import result

import opbench
from opbench.analysis.standings import standings
from opbench.formats.views.grid import show_change, show_interval, show_time
from opbench.formats.views.groups import by_operator, short_names


def report_of(*results, **fields):
    return opbench.Report.model_validate({"results": results, **fields})


def test_a_time_has_its_digits_in_any_unit():
    times = [0.0006, 0.0014, 0.512, 0.99996, 999.96, 61_340, 2e6, 0, None]
    assert list(map(show_time, times)) == [
        *("0.600 ns", "1.400 ns", "512.0 ns", "1.000 us", "1.000 ms", "61.34 ms", "2.000 s"),
        *("0 ns", "-"),
    ]


def test_a_change_says_its_direction():
    ratios = [1.4, 1 / 1.4, 1.034, 2, 9.999, 1 / 296.7, 1611, 1.001, None]
    assert list(map(show_change, ratios)) == [
        *("1.4x slower", "1.4x faster", "1.03x slower", "2.0x slower", "10.0x slower"),
        *("297x faster", "1,611x slower", "as fast", "-"),
    ]
    assert show_interval(1.3, 1.5) == "1.3x to 1.5x slower"
    assert show_interval(0.25, 0.5) == "2.0x to 4.0x faster"
    assert show_interval(0.8, 1.1) == "1.25x faster to 1.1x slower"


def test_shared_parameters_are_said_once():
    results = report_of(
        result(params={"M": 1, "dtype": "torch.int8", "shape": [2, 3]}),
        result("Other", threads=2),
        result(params={"M": 1, "dtype": "torch.int8", "shape": [2, 3]}, variant="fast"),
        result(params={"M": 2, "dtype": "torch.int8", "shape": [2, 3]}, direction="backward"),
    ).results
    first, other = by_operator(results)
    assert (first.title, other.title) == ("Op: dtype=int8, shape=(2, 3)", "Other: threads=2")
    assert (first.varying, list(map(len, first.cases))) == (["M", "direction"], [2, 1])
    assert short_names(results)(results[3]) == "Op (M=2, direction=backward)"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"params": {"n": 1}}, {"params": {"n": "1"}}),
        ({"params": {"n": "torch.int8"}}, {"params": {"n": "int8"}}),
        ({"params": {"n": "-"}}, {"params": {}}),
        ({"params": {"n": "a\nb"}}, {"params": {"n": "a b"}}),
        ({"params": {"mode": "jit"}}, {"params": {"mode": "jit"}, "mode": "jit"}),
        ({"name": "Op_bwd1", "imported": True}, {"name": "Op_bwd2", "imported": True}),
        ({"threads": 1}, {"threads": None}),
    ],
)
def test_two_cases_never_look_alike(one, other):
    results = report_of(result(**one), result(**other)).results
    assert len(set(map(short_names(results), results))) == 2


def test_a_standing_has_the_ratio_of_the_times_in_the_table():
    lucky = [{"calls": 1, "us": [1.0, *[1.2] * 40]}, *[{"calls": 1, "us": [1.2] * 41}] * 2]
    report = report_of(result(us=300), result(variant="fast", samples=lucky))
    (standing,) = standings(report)
    assert (show_change(standing.ratio), standing.verdict) == ("300x faster", "faster")
    assert standing.low <= standing.ratio <= standing.high
    assert report.to_frame().speedup_over_torch[1] == pytest.approx(1 / standing.ratio)
