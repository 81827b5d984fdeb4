"""`opbench.timeit`, which runs in the test's own process."""

import gc
import os
import random
import sys
import time

import numpy as np
import pytest
import torch

import opbench
from opbench.kernels._runtime import native
from opbench.runner import callables

GLOBAL = np.arange(1.0, 257.0, dtype="float32")


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(callables, "_LEAST_SECONDS", 0)


def outcomes(report):
    return {result.variant: (result.status, result.check) for result in report.results}


def test_variants_are_named_by_their_keys_and_checked_against_the_first():
    x, weight = torch.randn(16, 64), torch.randn(64)
    report = opbench.timeit(
        {
            "naive": lambda x, weight: x * torch.rsqrt(x.pow(2).mean(-1, True) + 1e-6) * weight,
            "fused": lambda x, weight: torch.rms_norm(x, [64], weight, 1e-6),
            "reference": lambda x, weight: x * weight,
        },
        args=(x, weight),
    )
    passed = ("ok", "passed")
    assert outcomes(report) == {"naive": passed, "fused": passed, "reference": ("wrong", "failed")}
    assert "check=False" in report.results[2].reason
    assert report.results[0].inputs.keys() == {"x", "weight"}
    assert report.to_frame()["speedup_over_baseline"][0] == 1
    assert "vs naive" in str(report) and "one process" in str(report)


def test_the_check_can_be_loosened_or_left_out():
    pair = [lambda: GLOBAL * 2, lambda: GLOBAL * 2.001]
    assert outcomes(opbench.timeit(pair))["lambda (2)"] == ("wrong", "failed")
    assert outcomes(opbench.timeit(pair, rtol=1e-3))["lambda (2)"] == ("ok", "passed")
    assert outcomes(opbench.timeit(pair, check=False))["lambda (2)"] == ("ok", "unchecked")


def test_a_variant_that_raises_costs_only_its_own_result():
    report = opbench.timeit({"fine": lambda: 1, "broken": lambda: 1 / 0})
    assert [result.status for result in report.results] == ["ok", "error"]
    assert "ZeroDivisionError" in report.results[1].reason


@pytest.mark.parametrize("in_place_first", [False, True])
def test_a_variant_that_works_in_place_disturbs_neither_the_others_nor_the_caller(in_place_first):
    x = torch.rand(64, 64) + 0.5
    before = x.clone()
    variants = {"copy": lambda: x.log(), "in place": lambda: x.log_()}
    report = opbench.timeit(dict(reversed(variants.items())) if in_place_first else variants)
    # Put first, the one that writes is the reference, and the other then skips its write.
    of_the_copy = "unchecked" if in_place_first else "passed"
    assert outcomes(report) == {"in place": ("ok", "passed"), "copy": ("ok", of_the_copy)}
    assert {r.variant: r.method for r in report.results} == {"copy": None, "in place": 2}
    assert torch.equal(x, before)


def test_globals_lists_buffers_and_gradients_are_put_back():
    before, items = GLOBAL.copy(), [3, 1, 2]
    model, x = torch.nn.Sequential(torch.nn.BatchNorm1d(4)), torch.randn(8, 4, requires_grad=True)
    x.grad = gradient = torch.ones(8, 4)
    pending = (x * x).sum()
    variants = [
        lambda: np.negative(GLOBAL, out=GLOBAL),
        items.sort,
        lambda: model(x).square().sum().backward(),
    ]
    report = opbench.timeit(variants, check=False)
    assert {result.status for result in report.results} == {"ok"}
    assert np.array_equal(GLOBAL, before) and items == [3, 1, 2]
    assert model[0].num_batches_tracked == 0 and model[0].weight.grad is None
    assert x.grad is gradient and bool((gradient == 1).all())
    pending.backward()


def test_sums_in_another_order_pass_for_arrays_that_a_lambda_names():
    a = np.random.default_rng(0).standard_normal((64, 4096)).astype("float32") + 100
    a[:, ::2] *= -1
    report = opbench.timeit({"pairwise": lambda: a.sum(1), "in turn": lambda: a.cumsum(1)[:, -1]})
    assert outcomes(report)["in turn"] == ("ok", "passed")
    assert a.dtype == "float32"


def test_a_stored_answer_is_caught():
    x = torch.randn(64, 64)
    answer = x.exp()
    report = opbench.timeit({"honest": lambda: x.exp(), "stored": lambda: answer.clone()})
    assert outcomes(report)["stored"] == ("wrong", "failed")


def process_state():
    return (
        (torch.get_num_threads(), native.num_threads()),
        os.sched_getaffinity(0),
        (gc.isenabled(), gc.get_freeze_count()),
        (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        (list(sys.meta_path), dict(os.environ)),
    )


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_process_is_left_as_it_was_found(is_interrupted):
    seen, usual, deadline = set(), torch.get_num_threads(), time.monotonic() + 0.02

    def call():
        seen.add(torch.get_num_threads())
        if is_interrupted and time.monotonic() > deadline:
            raise KeyboardInterrupt
        return torch.rand(4), np.random.rand(), random.random()

    torch.set_num_threads(3)
    native.set_num_threads(2)
    gc.disable()
    try:
        before = process_state()
        if is_interrupted:
            with pytest.raises(KeyboardInterrupt):
                opbench.timeit(call)
        else:
            assert outcomes(opbench.timeit(call)) == {"call": ("ok", "unchecked")}
        assert process_state() == before and seen == {1}
    finally:
        gc.enable()
        torch.set_num_threads(usual)
        native.set_num_threads(1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((torch.ones(2),), TypeError, "takes callables"),
        (({"a": "x @ y"},), TypeError, "takes callables"),
        (({},), opbench.InputError, "nothing to time"),
        ((torch.neg, torch.ones(2)), TypeError, r"args=\(x,\)"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        opbench.timeit(*arguments)


def test_the_callers_settings_apply_and_a_variants_reach_nobody_else():
    seen = set()
    variants = [
        lambda: torch.set_default_dtype(torch.float64),
        lambda: seen.add((torch.get_default_dtype(), torch.is_grad_enabled())),
    ]
    with torch.no_grad():
        report = opbench.timeit(variants, check=False, threads=3)
        assert not torch.is_grad_enabled()
    assert seen == {(torch.float32, False)} and torch.get_default_dtype() == torch.float32
    assert all(it.kind != "threads" for result in report.results for it in result.warnings)
