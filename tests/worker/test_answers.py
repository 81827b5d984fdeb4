"""Writes, weak inputs, ties, later calls and state, through the worker's own steps."""

import dataclasses
import itertools
import threading
import time
import tracemalloc
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from in_process import results_of

import opbench
from opbench.formats.views.run_tables import _fastest
from opbench.worker.checks.outputs import assert_matches


def checked(setup, reference, candidate, **members):
    """The candidate's result. `setup` gives the inputs, and the others take the instance."""

    def variant(make):
        def method(self):
            return make(self) if getattr(make, "is_a_maker", False) else partial(make, self)

        return opbench.variant(name="reference" if make is reference else "candidate")(method)

    members |= {"setup": lambda self: vars(self).update(setup())}
    members |= {"reference": variant(reference), "candidate": variant(candidate)}
    return results_of(type("Trial", (opbench.Benchmark,), members))["candidate"]


def maker(function):
    function.is_a_maker = True
    return function


def outcome(result):
    kinds = {each.kind for each in result.warnings} & {"weak_inputs", "side_effects"}
    return result.check, *kinds


def with_scratch():
    return {"x": torch.randn(64), "scratch": torch.zeros(64)}


def test_a_call_that_returns_nothing_is_judged_by_its_writes():
    def copy(factor):
        return lambda s: s.scratch.copy_(s.x * factor) is None or None

    assert outcome(checked(with_scratch, copy(2), copy(2.0))) == ("passed",)
    assert outcome(checked(with_scratch, copy(2), copy(3))) == ("unchecked", "side_effects")


def test_a_scratch_buffer_is_settled_by_the_references_result():
    def through_scratch(s):
        return torch.exp(s.x, out=s.scratch).sum()

    settled = maker(lambda s: opbench.Timed(partial(through_scratch, s), result=s.scratch.sum))
    warned = checked(with_scratch, through_scratch, lambda s: s.x.exp().sum())
    assert outcome(warned) == ("unchecked", "side_effects") and "result=" in warned.warnings[0].text
    assert outcome(checked(with_scratch, settled, lambda s: s.x.exp().sum())) == ("passed",)


def test_writes_inside_modules_and_objects_count():
    def normalize(s):
        return s.norm(s.x)

    def forgetful(s):
        return F.batch_norm(s.x, None, None, s.norm.weight, s.norm.bias, True)

    result = checked(
        lambda: {"x": torch.randn(8, 4), "norm": torch.nn.BatchNorm1d(4)}, normalize, forgetful
    )
    assert "norm.running_mean" in result.warnings[0].text


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (torch.rand, ("passed", "weak_inputs")),
        (torch.ones, ("passed", "weak_inputs")),
        (torch.randn, ("failed",)),
    ],
)
def test_attention_that_ignores_its_keys_is_never_starred(draw, expected):
    result = checked(
        lambda: {name: draw(1, 2, 256, 64).bfloat16() for name in "qkv"},
        lambda s: F.scaled_dot_product_attention(s.q, s.k, s.v),
        lambda s: s.v.mean(-2, keepdim=True).expand_as(s.v).contiguous(),
    )
    assert outcome(result) == expected
    assert not _fastest([result, result.model_copy(update={"variant": "other"})])


def test_a_check_of_the_users_that_a_constant_passes_is_weak():
    result = checked(
        lambda: {"x": torch.randn(4, 4096)},
        lambda s: s.x.softmax(-1),
        lambda s: s.x.exp() / s.x.exp().sum(-1, True),
        check=lambda _, __, ours, theirs: torch.allclose(ours, theirs, atol=1e-2),
    )
    assert outcome(result) == ("passed", "weak_inputs")


@pytest.mark.parametrize(
    ("candidate", "check"),
    [
        (lambda s: len(s.x) - 1 - s.x[::-1].argmax(0), "passed"),
        (lambda s: s.x.argmin(0), "failed"),
        (lambda s: s.x.argmax(0) + 64, "failed"),
    ],
)
def test_only_ties_may_be_broken_otherwise(candidate, check):
    def setup():
        return {"x": np.random.randint(0, 5, (64, 8))}

    assert checked(setup, lambda s: s.x.argmax(0), candidate).check == check


def test_one_of_two_tied_places_cannot_be_picked_twice():
    def setup():
        return {"x": torch.tensor([3.0, 1, 3, 2])}

    twice = checked(setup, lambda s: s.x.topk(2).indices, lambda s: s.x.argmax().repeat(2))
    assert twice.check == "failed"


def test_the_later_calls_of_a_slow_operator_are_checked():
    def tiring(s):
        calls = itertools.count()
        return lambda: time.sleep(0.008) or s.x * (2 if next(calls) < 20 else 3)

    assert "a later one" in checked(with_scratch, lambda s: s.x * 2, maker(tiring)).reason


class Cache:
    def __init__(self):
        self.keys, self.length = torch.zeros(8), 2

    def add(self, x):
        self.keys[self.length], self.length = x, self.length + 1
        return self.keys.sum()


@pytest.fixture
def another_thread():
    """A notebook has some, and they set off a further check."""
    (timer := threading.Timer(600, print)).start()
    yield
    timer.cancel()


def test_a_cache_that_would_overflow_is_put_back(another_thread):
    def step(s):
        time.sleep(0.005)
        return s.cache.add(s.x[0])

    result = checked(lambda: {"x": torch.randn(4), "cache": Cache()}, step, lambda s: step(s))
    assert (result.status, result.check, result.method) == ("ok", "passed", 2), result.detail
    cache, x = Cache(), torch.tensor(1.0)
    assert opbench.timeit(cache.add, args=(x,)).results[0].status == "ok" and cache.length == 2


def test_a_wrong_output_is_judged_in_little_memory():
    expected = np.random.rand(2**23).astype("float32")
    actual = expected * np.float32(1.001)
    tracemalloc.start()
    with pytest.raises(AssertionError, match="8,388,608 values"):
        assert_matches(actual, expected)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < expected.nbytes


def test_a_count_is_no_index_and_numpys_computed_keys_may_tie():
    def setup():
        return {"x": np.random.randint(0, 2, 1000)}

    assert (
        checked(setup, lambda s: int(s.x.sum()), lambda s: int(s.x[:500].sum())).check == "failed"
    )
    stable, other = (
        (lambda s: np.argsort(s.x + 1, kind="stable")),
        (lambda s: 999 - np.argsort(s.x[::-1])),
    )
    assert checked(setup, stable, other).check == "passed"


@pytest.mark.parametrize("writes", [1, 5])
def test_a_variant_that_stops_writing_does_not_pass(writes):
    def tiring(s):
        calls = itertools.count()
        return lambda: np.exp(s.x, out=s.out) is None or None if next(calls) < writes else None

    def setup():
        return {"x": np.random.rand(64), "out": np.empty(64)}

    result = checked(setup, lambda s: np.exp(s.x, out=s.out) is None or None, maker(tiring))
    assert outcome(result) == ("unchecked", "side_effects")


@dataclasses.dataclass(slots=True)
class Slotted:
    keys: np.ndarray
    length: int = 0


def test_lists_and_dataclasses_that_grow_are_put_back_and_a_lazy_cache_is_left_warm():
    def step(parts, cache):
        parts.append(parts[0])
        cache.keys[cache.length], cache.length = 1, cache.length + 1
        return np.concatenate(parts)

    parts, cache = [np.ones(4)], Slotted(np.zeros(8))
    assert opbench.timeit(step, args=(parts, cache)).results[0].status == "ok"
    assert (len(parts), cache.length, cache.keys.sum()) == (1, 0, 0)

    def lazily(s):
        if not hasattr(s.cache, "table"):
            s.cache.table = time.sleep(0.002) or torch.ones(4)
        return s.cache.table * s.x

    result = checked(lambda: {"x": torch.randn(4), "cache": Cache()}, lazily, lambda s: lazily(s))
    assert (result.check, result.method, result.changed_inputs) == ("passed", None, [])
