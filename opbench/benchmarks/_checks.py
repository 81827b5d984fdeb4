"""Ours must equal the reference bit for bit; peers get the tolerances of docs/numerics.md."""

import math
from typing import Any

import torch


def is_peer(variant: str) -> bool:
    return variant.partition("_")[0] in ("torch", "onnxruntime", "plain", "compiled")


def assert_identical(actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def assert_same_bits(actual: torch.Tensor | None, expected: torch.Tensor | None) -> None:
    """This also serves the narrow floats, which torch cannot compare."""
    if actual is None or expected is None:
        return assert_identical(actual, expected)
    if actual.dtype != expected.dtype:
        raise AssertionError(f"its dtype is {actual.dtype}, and should be {expected.dtype}")
    integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32}[expected.itemsize]
    bits = actual.view(integers), expected.view(integers)
    if not torch.equal(*bits):
        assert_identical(*bits)  # It says where they differ, but takes far longer.


def check_quantized(variant: str, actual: Any, expected: Any, off_by_one: float = 0.0) -> None:
    """A peer may be one level off on the share `off_by_one` of the values."""
    if isinstance(actual, torch.Tensor):
        actual = type(expected).from_torch(actual)
    assert_identical(
        {"scale": actual.scale, "zero_point": actual.zero_point, "axis": actual.axis},
        {"scale": expected.scale, "zero_point": expected.zero_point, "axis": expected.axis},
    )
    allowed = math.ceil(off_by_one * expected.values.size) if is_peer(variant) else 0
    torch.testing.assert_close(actual.values, expected.values, rtol=0, atol=min(allowed, 1))
    if (differing := int((actual.values != expected.values).sum())) > allowed:
        raise AssertionError(f"{differing} values are one level off; at most {allowed} may be")
