"""The default output check: `torch.testing.assert_close`, applied through containers."""

import copy
import dataclasses
import importlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any


class Incomparable(Exception):
    """The outputs are of a kind that only the benchmark's own `check` could judge."""


def snapshot(output: Any) -> Any:
    """A copy that later calls cannot change."""
    if _is_tensor(output):
        return output.detach().clone()
    if type(output) in (list, tuple):
        return type(output)(map(snapshot, output))
    if type(output) is dict:
        return {key: snapshot(value) for key, value in output.items()}
    try:
        return copy.deepcopy(output)
    except Exception:  # an object that refuses to be copied can still be compared
        return output


def assert_matches(
    actual: Any, expected: Any, where: str = "output", is_reordered: bool = False
) -> None:
    """A compiler reorders sums and fuses roundings, so its errors go with the largest value."""
    if isinstance(actual, int) and isinstance(expected, int):
        if actual != expected:
            raise AssertionError(
                f"{where}: expected {expected}, got {actual} (off by {abs(actual - expected)})"
            )
    elif _is_numeric(actual) and _is_numeric(expected):
        if not _plainly_equal(actual, expected):
            _assert_close(actual, expected, where, is_reordered)
    elif _is_sequence(actual) and _is_sequence(expected):
        if len(actual) != len(expected):
            raise AssertionError(f"{where}: expected {len(expected)} items, got {len(actual)}")
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_matches(*pair, f"{where}[{index}]", is_reordered)
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if differing := actual.keys() ^ expected.keys():
            raise AssertionError(f"{where}: only one has the key {next(iter(differing))!r}")
        for key in expected:
            assert_matches(actual[key], expected[key], f"{where}[{key!r}]", is_reordered)
    elif dataclasses.is_dataclass(expected) and type(actual) is type(expected):
        for name in (field.name for field in dataclasses.fields(expected)):
            pair = getattr(actual, name), getattr(expected, name)
            assert_matches(*pair, f"{where}.{name}", is_reordered)
    else:
        _assert_equal(actual, expected, where)


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)


def _is_numeric(value: Any) -> bool:
    if _is_array(value):
        return value.dtype.kind in "biufc"
    return isinstance(value, int | float | complex) or _is_tensor(value)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def _plainly_equal(actual: Any, expected: Any) -> bool:
    """Spares benchmarks that do not use torch the second that importing it takes."""
    if type(actual) is not type(expected) or _is_tensor(actual):
        return False
    if _is_array(actual):
        same_values = sys.modules["numpy"].array_equal(actual, expected, equal_nan=True)
        return bool(actual.dtype == expected.dtype and same_values)
    return bool(actual == expected)


def _assert_close(actual: Any, expected: Any, where: str, is_reordered: bool) -> None:
    torch = importlib.import_module("torch")
    pair = [actual, expected]
    if any(_is_array(value) or _is_tensor(value) for value in pair):
        # The copy has no negative strides, which torch refuses.
        pair = [torch.as_tensor(value.copy() if _is_array(value) else value) for value in pair]
    try:
        torch.testing.assert_close(*pair, equal_nan=True)
    except AssertionError as error:
        if not (is_reordered and _is_within_rounding(*pair)):
            raise AssertionError(f"{where}: {error}") from None


def _is_within_rounding(actual: Any, expected: Any) -> bool:
    if not (_is_tensor(expected) and expected.is_floating_point() and not expected.is_sparse):
        return False
    torch = sys.modules["torch"]
    largest = expected.detach().nan_to_num(0, 0, 0).abs().max() if expected.numel() else 0
    roundings = 64 if expected.element_size() >= 4 else 4
    allowed = roundings * torch.finfo(expected.dtype).eps * float(largest)
    try:
        torch.testing.assert_close(actual, expected, rtol=0, atol=allowed, equal_nan=True)
    except AssertionError:
        return False
    return True


def _assert_equal(actual: Any, expected: Any, where: str) -> None:
    if type(actual) is not type(expected):
        raise AssertionError(
            f"{where}: expected a {type(expected).__name__}, got a {type(actual).__name__}"
        )
    if actual is expected:
        return
    try:
        has_equality = any("__eq__" in vars(owner) for owner in type(actual).__mro__[:-1])
        equal = actual == expected if has_equality else None
    except Exception:
        equal = None
    if _is_array(equal):
        equal = actual.shape == expected.shape and bool(equal.all())  # type: ignore[union-attr]
    if not isinstance(equal, bool):
        raise Incomparable(f"cannot compare two {type(actual).__name__} objects; define check()")
    if not equal:
        raise AssertionError(f"{where}: expected {expected!r:.100}, got {actual!r:.100}")
