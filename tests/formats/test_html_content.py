"""What the pages hold, as far as that needs no browser."""

import re

import pytest
from pages import ragged_results, run_of
from reports import result

from opbench.formats.writers import render
from opbench.formats.writers.html.sweeps import crossovers, sweep_chart
from opbench.report.profile import Profile


def axes_of(*cases, **fields):
    results = run_of([result(params=params, **fields) for params in cases]).results
    figures = sweep_chart((each.variant, each) for each in results).figures
    return {title: [text for _, text in it["axis"]["labels"]] for title, it in figures.items()}


def test_each_varied_parameter_gets_an_axis():
    grid = [{"N": size, "dtype": kind, "M": 8} for size in (512, 64) for kind in ("a", "b")]
    assert axes_of(*grid) == {
        "Op by N (dtype=a)": ["64", "512"],
        "Op by N (dtype=b)": ["64", "512"],
        "Op by dtype (N=512)": ["a", "b"],
        "Op by dtype (N=64)": ["a", "b"],
    }


def test_sizes_that_change_together_share_an_axis():
    pairs = [{"M": 64, "N": 32}, {"M": 2, "N": 4}, {"M": 32, "N": 64}]
    assert axes_of(*pairs) == {"Op by M, N": ["2, 4", "64, 32", "32, 64"]}


@pytest.mark.parametrize(
    ("values", "order"),
    [
        ([[8, 64], [4, 4]], ["(4, 4)", "(8, 64)"]),
        ([1, -1, 0], ["-1", "0", "1"]),
        (["1024", "256"], ["256", "1024"]),
        ([0.5, 1e-05], ["1e-05", "0.5"]),
    ],
)
def test_values_stand_in_order_of_size(values, order):
    assert axes_of(*({"x": value} for value in values)) == {"Op by x": order}


def test_words_too_long_for_an_axis_get_a_row_each():
    ids = ["a" * 50, "b" * 50]
    results = run_of([result(params={"id": each}) for each in ids]).results
    figure = sweep_chart((each.variant, each) for each in results).figures["Op by id"]
    assert (figure["names"], figure["bars"]) == (ids, [("torch", [10, 10])])


def test_a_models_calls_are_no_sweep():
    assert not axes_of({"N": 1}, {"N": 2}, count=3)


def test_a_lead_within_the_noise_is_no_crossover():
    assert not list(crossovers({"a": {1: 10, 2: 20.1}, "b": {1: 20, 2: 20}}))


@pytest.mark.parametrize(
    ("bests", "tone", "words"),
    [
        ((127, 190, 260), "unsure", "1.27x slower"),
        ((127, 127, 128), "bad", "1.27x slower"),
        ((50, 50, 51), "good", "2.0x faster"),
    ],
)
def test_a_profile_is_green_only_if_the_model_is_faster(bests, tone, words):
    whole = {"part": "whole model"}
    ours = [{"calls": 1, "us": [us] * 3} for us in bests]
    results = [result("net", 100, params=whole), result("net", 1, "optimized", whole, samples=ours)]
    page = render(Profile.model_validate({"model": "net", "results": results}), "html")
    found = re.search(r'<header class="(\w+)">.*?<h1>(.*?)</h1>', page)
    assert found[1] == tone and words in found[2]


@pytest.mark.parametrize("dtypes", [["a"], ["a", "b"]])
def test_cases_without_a_grid_stand_at_their_number_of_elements(dtypes):
    crossed = [
        it | {"params": it["params"] | {"dtype": dtype}}
        for it in ragged_results()
        for dtype in dtypes
    ]
    figures = sweep_chart((each.variant, each) for each in run_of(crossed).results).figures
    first = list(figures.values())[: len(dtypes)]
    for figure in first:
        labels = [text for _, text in figure["axis"]["labels"]]
        assert labels == ["4,096", "150,528", "200,704", "589,824", "786,432"]
        assert [len(line["x"]) for line in figure["lines"]] == [7, 7, 7]
    rest = [it["axis"]["title"] for it in figures.values() if it not in first]
    assert sorted(set(rest) - {"dtype"}) == ["axis", "layout"]


def test_no_chart_repeats_another():
    cases = [
        {"M": 1, "N": 1, "K": 1},
        {"M": 1, "N": 1, "K": 2},
        {"M": 2, "N": 2, "K": 3, "to": "b"},
    ]
    assert axes_of(*cases) == {"Op by K (M=1, N=1)": ["1", "2"]}
