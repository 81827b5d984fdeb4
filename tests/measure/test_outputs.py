import numpy as np
import pytest
import torch

from opbench.kernels import Quantized
from opbench.worker.outputs import Incomparable, assert_matches, snapshot

ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (float("nan"), float("nan")),
        (torch.ones(3), ONES[::-1]),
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
        (ONES[:1], ONES, "shape"),
        (ONES * np.nan, ONES, "not close"),
        ([1], [1, 2], "expected 2 items, got 1"),
        ({"a": 1}, {"a": 1, "b": 2}, "the key 'b'"),
        ("a", "b", "expected 'b', got 'a'"),
        ([None], [ONES], "expected a ndarray, got a NoneType"),
        (Quantized(ONES, 0.5, 1), Quantized(ONES, 0.5, 2), "output.zero_point"),
    ],
)
def test_a_difference_says_where(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches(actual, expected)


def test_opaque_objects_are_neither_right_nor_wrong():
    with pytest.raises(Incomparable):
        assert_matches(object(), object())


def test_compiled_code_may_err_by_roundings_of_the_largest_value_and_no_more():
    expected = torch.tensor([100.0, 0.0])
    assert_matches([expected + 1e-4], [expected], is_reordered=True)
    for error, is_reordered in ((1e-4, False), (1e-2, True)):
        with pytest.raises(AssertionError):
            assert_matches([expected + error], [expected], is_reordered=is_reordered)
