import dataclasses

import numpy as np
import pytest
import torch

from opbench.kernels import Quantized
from opbench.worker.arrays import digest, leaves, objects_in
from opbench.worker.checks.outputs import Incomparable, assert_matches, snapshot
from opbench.worker.checks.tolerance import Tolerance

ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (float("nan"), float("nan")),
        (torch.ones(3), ONES[::-1]),
        (np.float64(0.3), 0.1 + 0.2),
        (torch.tensor(0.1), 0.1),
        (np.array([np.inf, np.nan, 0.1 + 0.2]), np.array([np.inf, np.nan, 0.3])),
        (torch.empty(0), torch.empty(0)),
        ({"a": [1, "x", None]}, {"a": (1, "x", None)}),
        (np.array(["a"]), np.array(["a"])),
        (Quantized(ONES, 0.5, 1), Quantized(ONES, 0.5, 1)),
        (torch.ones(2, requires_grad=True) * 2, torch.full([2], 2.0)),
    ],
)
def test_matching_outputs(actual, expected):
    assert assert_matches(actual, snapshot(expected)) is None


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (10**30 + 1, 10**30, "off by 1"),
        (torch.tensor([1, 10**9 + 1]), torch.tensor([1, 10**9]), r"1 at index \(1,\)"),
        ([ONES, ONES * 2], [ONES, ONES], r"output\[1\]: .*not close"),
        (ONES.astype(np.float64), ONES, "dtype"),
        (0 * ONES, 1e-20 * ONES, "not close"),
        (0.0, 1e-20, "not close"),
        ([0.0] * 20, [1e-20] * 20, "20 of 20 values"),
        (torch.zeros(2).to_sparse(), torch.full([2], 1e-9).to_sparse(), "not close"),
        (torch.zeros(2, dtype=torch.cfloat), torch.full([2], 1e-9j), "not close"),
        (torch.tensor([True]), torch.tensor([False]), "not equal"),
        (ONES[:1], ONES, "shape"),
        (ONES * np.nan, ONES, "not close"),
        ([1], [1, 2], "expected 2 items, got 1"),
        ({"a": 1}, {"a": 1, "b": 2}, "the key 'b'"),
        ("a", "b", "expected 'b', got 'a'"),
        (b"." * 500 + b"a", b"." * 500 + b"b", r"position 480, expected b'\.+b', got b'\.+a'"),
        ({*range(500), "x"}, {*range(500)}, "only one has 'x'"),
        (torch.tensor([2**40 + 1]), torch.tensor([2**40]), "1099511627777 should be 1099511627776"),
        (np.ma.array([1, 1], mask=[0, 1]), np.ma.array([1, 1], mask=[1, 0]), "output.mask"),
        ([None], [ONES], "expected a ndarray, got a NoneType"),
        (Quantized(ONES, 0.5, 1), Quantized(ONES, 0.5, 2), "output.zero_point"),
    ],
)
def test_a_difference_says_where(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches(actual, expected)


def test_parent_links_and_the_order_of_keys_make_no_difference():
    def tree(value, order=1):
        root = dict([("value", value), ("children", [])][::order])
        root["children"].append({"parent": root})
        return root

    assert digest(tree(1)) == digest(snapshot(tree(1, -1))) != digest(tree(2))
    assert digest({"a": 1, "b": 2}) != digest({"a": 2, "b": 1}) != digest({"a": 2, "c": 1})
    assert_matches(tree(1), tree(1, -1))
    with pytest.raises(AssertionError, match=r"\['value'\]"):
        assert_matches(tree(2), tree(1))


def test_opaque_objects_are_neither_right_nor_wrong():
    with pytest.raises(Incomparable):
        assert_matches(object(), object())


def test_compiled_code_may_err_by_roundings_of_the_largest_value_and_no_more():
    expected = torch.tensor([100.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0])
    assert_matches([expected + 1e-4], [expected], Tolerance(is_reordered=True))
    for error, is_reordered in ((1e-4, False), (1e-2, True)):
        with pytest.raises(AssertionError):
            assert_matches([expected + error], [expected], Tolerance(is_reordered=is_reordered))


def test_another_build_may_round_a_few_quantized_values_the_other_way():
    def quantized(x, scale=1.0):
        return torch.quantize_per_tensor(x * scale, scale, 0, torch.quint8)

    x, other = torch.arange(20.0), Tolerance(is_other_build=True)
    nudged = x + (x == 3)
    assert_matches(quantized(nudged), quantized(x), other)
    for actual, tolerance in (
        (quantized(nudged), Tolerance()),
        (quantized(x + 1), other),
        (quantized(nudged, 2.0), other),
    ):
        with pytest.raises(AssertionError):
            assert_matches(actual, quantized(x), tolerance)


def test_a_walk_over_an_output_reads_no_computed_field():
    @dataclasses.dataclass(slots=True)
    class Stored:
        value: int = 1

    class Computed(Stored):
        value = property(lambda _: pytest.fail("it was read"), lambda *_: None)

    computed = Computed()
    assert [leaf for _, leaf in leaves([Stored(2)])] == [2]
    assert next(leaves([computed]))[1] is computed
    assert list(objects_in([Stored(computed), {"again": (computed, 2)}])) == [computed]
