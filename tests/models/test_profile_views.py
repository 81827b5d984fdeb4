import gc
from contextlib import nullcontext

import pytest
from reports import result

from opbench.formats.views.profile_gains import headlines
from opbench.formats.views.profile_tables import tables
from opbench.formats.writers import render
from opbench.profiled_models import profiler
from opbench.profiling.operators import profiled_operators
from opbench.report.model import ProcessSamples, Result
from opbench.report.profile import OperatorTimes, Profile, VariantProfile

PARTS = {  # Each has its calls, torch's time and ours.
    "whole model": (1, 1270, 1000),
    "replaced operators": (5, 560, 290),
    "add_scalar": (2, 10, 900),
    "relu6": (2, 10, 900),
    "mul": (3, 900, 10),
    "mul_scalar": (2, 10, 900),
    "sigmoid": (1, 1, 4),
    "add": (1, 100, 150),
    "hardswish": (2, 400, 100),
    "mul (not fused)": (1, 59, 36),
}


def rows_of(table):
    return [line.cells for line in table.lines]


def profile_of(parts, spread=1.0):
    results = [
        Result(
            operator="net",
            name=f"net: {part}",
            params={"part": part},
            variant=variant,
            samples=[ProcessSamples(calls=1, us=[us * by]) for by in (1, spread, 1)],
        )
        for part, (_, *times) in parts.items()
        for variant, us in zip(("torch", "optimized"), times, strict=True)
    ]
    profiles = [
        VariantProfile(
            variant=variant, operators=[OperatorTimes(name=name, calls=1, self_us=us, total_us=us)]
        )
        for variant, name, us in [("torch", "aten::add", 8800), ("optimized", "opbench::add", 419)]
    ]
    calls = {part: row[0] for part, row in parts.items() if part != "whole model"}
    return Profile(model="net", calls=calls, results=results, profiles=profiles)


def test_parts_are_ranked_by_time_gained_or_lost_without_the_fused_calls():
    assert [(row[0], *row[4:]) for row in rows_of(next(tables(profile_of(PARTS))))] == [
        ("whole model", "1.27x faster", "270.0 us less"),
        ("replaced operators", "1.93x faster", "270.0 us less"),
        ("hardswish", "4.0x faster", "300.0 us less"),
        ("add", "1.5x slower", "50.00 us more"),
        ("mul (not fused)", "1.64x faster", "23.00 us less"),
        ("sigmoid", "4.0x slower", "3.000 us more"),
    ]


def test_an_early_profile_says_which_calls_it_did_not_time_alone():
    table = next(tables(profile_of({k: v for k, v in PARTS.items() if "not fused" not in k})))
    assert "mul" not in [row[0] for row in rows_of(table)] and "calls of mul." in table.footer


@pytest.mark.parametrize(("in_the_sum", "last"), [(1, "calculate_qparams"), (2, "observe")])
def test_a_search_that_the_model_does_not_make_is_not_ranked(in_the_sum, last):
    parts = {"whole model": (1, 9, 8), "replaced operators": (in_the_sum, 2, 1)}
    parts |= {"observe": (1, 2, 1), "calculate_qparams": (1, 900, 1)}
    assert rows_of(next(tables(profile_of(parts))))[-1][0] == last


@pytest.mark.parametrize("format_name", ["table", "markdown"])
def test_the_verdict_comes_first_and_no_time_of_the_profilers_is_compared(format_name):
    text = render(profile_of(PARTS), format_name)
    assert text.lstrip("*").startswith("net is 1.27x faster on optimized than on torch")
    assert "aten::add" in text and not any(it in text for it in ("8.800", "419", "21.0x"))


def test_a_change_within_the_noise_is_called_inconclusive():
    (line,) = headlines(profile_of({"whole model": (1, 100, 127)}, spread=1.6))
    assert "1.27x slower" in line and "inconclusive" in line


def test_a_lone_variants_time_says_if_it_is_unstable():
    lone = Result(**result("net", params={"part": "whole model"}, best_us=10, median_us=50))
    (line,) = headlines(Profile(model="net", results=[lone]))
    assert line.startswith("net takes 10.00 us on torch. That time is unstable: its median")


def test_a_failed_variant_has_its_reason_in_place_of_a_verdict():
    profile = profile_of(PARTS)
    profile.results[1].status, profile.results[1].reason = "wrong", "it is off"
    assert headlines(profile) == ["net has no time on optimized: wrong: it is off"]
    assert rows_of(next(tables(profile)))[0][3:] == ["WRONG", "-", "-"]


def test_pauses_in_most_calls_reach_no_operators_row():
    order = []

    def paused(process, variant):
        order.append(variant)
        call = {"relu6": [69, 600, 600], "add": [16, 300, 300]}
        call["relu6" if len(order) % 3 else "add"][1:] = 8800, 8800
        return call | ({"lazy_init": [1, 5000, 5000]} if len(order) < 5 else {})

    found = profiled_operators([1, 2], ["torch", "optimized"], paused)
    assert order == ["torch", "optimized"] * 16
    for rows in found.values():
        assert [(row.name, row.self_us) for row in rows] == [("relu6", 600), ("add", 300)]


def test_no_collection_falls_into_a_profiled_call():
    seen = []
    profiler.profile_call(lambda: seen.append(gc.isenabled()), int, nullcontext)
    assert seen == [False] and gc.isenabled()


def test_savings_that_add_up_need_no_reconciling():
    assert "Replayed alone" not in next(tables(profile_of(PARTS))).footer
    slower = PARTS | {"whole model": (1, 1270, 1300)}
    assert "270.0 us less in all, but the model takes 30.00 us more. The 300.0 us" in (
        next(tables(profile_of(slower))).footer
    )
