"""The default output check, applied through containers."""

import copy
import dataclasses
import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from ..arrays import (
    is_list_of_atoms,
    is_masked,
    is_numpy,
    is_plain_array,
    is_quantized,
    is_sequence,
    is_tensor,
    items_of,
    objects_in,
    size_of,
)
from .tolerance import Tolerance

_DEFAULT = Tolerance()
_MOST_OFF_BY_ONE = 0.1
_CONTEXT = 20


class Incomparable(Exception):
    """The outputs are of a kind that only the benchmark's own `check` could judge."""


def snapshot(output: Any) -> Any:
    """A copy that later calls cannot change."""
    # deepcopy refuses a tensor that has a gradient function, and copies all of a view's base.
    copies = {id(it): it.detach().clone() for it in objects_in(output) if is_tensor(it)}
    try:
        return copy.deepcopy(output, copies)
    except Exception:  # What refuses to be copied can still be compared.
        if type(output) in (list, tuple):
            return type(output)(copies.get(id(item), item) for item in output)
        return output


def assert_matches(
    actual: Any,
    expected: Any,
    tolerance: Tolerance = _DEFAULT,
    noun: str = "output",
    path: str = "",
) -> None:
    stack = [(path, actual, expected)]
    seen: dict[tuple[int, int], object] = {}  # Parent links lead back to a pair.
    while stack:
        path, actual, expected = entry = stack.pop()
        if (id(actual), id(expected)) in seen:
            continue
        try:
            inner = _inner_pairs(actual, expected, tolerance, path)
        except AssertionError as difference:
            raise AssertionError(f"{noun}{path}: {difference}") from None
        if inner:
            seen[id(actual), id(expected)] = entry
            stack += ((path + step, *pair) for step, *pair in reversed(inner))


def repeats(again: Any, first: Any) -> bool:
    try:
        assert_matches(again, first, Tolerance(is_curt=True))
    except (AssertionError, Incomparable) as fault:
        return isinstance(fault, Incomparable)
    return True


def _inner_pairs(
    actual: Any, expected: Any, tolerance: Tolerance, path: str
) -> list[tuple[str, Any, Any]]:
    """Judges the two as far as it can without looking at what they hold."""
    if isinstance(actual, int) and isinstance(expected, int) and not tolerance.given:
        if actual != expected and not (tolerance.are_ties and tolerance.are_ties(actual, expected)):
            raise AssertionError(
                f"expected {expected}, got {actual} (off by {abs(actual - expected)})"
            )
    elif is_masked(actual) and is_masked(expected):
        pairs = zip(items_of(actual), items_of(expected), strict=True)
        return [(step, ours, theirs) for (step, ours), (_, theirs) in pairs]
    elif _is_numeric(actual) and _is_numeric(expected):
        _assert_close(actual, expected, tolerance, path)
    elif is_sequence(actual) and is_sequence(expected):
        if len(actual) != len(expected):
            raise AssertionError(f"expected {len(expected)} items, got {len(actual)}")
        if not (is_list_of_atoms(expected) and is_list_of_atoms(actual) and actual == expected):
            return [(f"[{i}]", *pair) for i, pair in enumerate(zip(actual, expected, strict=True))]
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if differing := actual.keys() ^ expected.keys():
            raise AssertionError(f"only one has the key {next(iter(differing))!r}")
        return [(f"[{key!r}]", actual[key], expected[key]) for key in expected]
    elif dataclasses.is_dataclass(expected) and type(actual) is type(expected):
        names = [field.name for field in dataclasses.fields(expected)]
        return [(f".{name}", getattr(actual, name), getattr(expected, name)) for name in names]
    else:
        _assert_equal(actual, expected)
    return []


def _is_numeric(value: Any) -> bool:
    if is_numpy(value):
        return value.dtype.kind in "biufc"
    if type(value) is list:  # A list of floats is judged as a whole, on the scale of its values.
        return is_list_of_atoms(value) and set(map(type, value)) == {float}
    return isinstance(value, int | float | complex) or is_tensor(value)


def _assert_close(actual: Any, expected: Any, tolerance: Tolerance, path: str) -> None:
    if type(actual) is type(expected) and isinstance(actual, float | list) and actual == expected:
        return  # This spares benchmarks in plain Python the import of an array library.
    actual, expected = _as_array(actual, expected), _as_array(expected, actual)
    for fact in ("shape", "dtype", "device", "layout") if is_tensor(actual) else ("shape", "dtype"):
        is_nested = is_tensor(actual) and (actual.is_nested or expected.is_nested)
        if not is_nested and (got := getattr(actual, fact)) != (wanted := getattr(expected, fact)):
            raise AssertionError(f"its {fact} is {got}, and should be {wanted}")
    if is_tensor(expected):
        pair = _as_dense_tensors(actual, expected, tolerance)
        if pair is None:
            return
        actual, expected = pair
    is_equal = (
        sys.modules["torch"].equal if is_tensor(expected) else sys.modules["numpy"].array_equal
    )
    if size_of(expected) and not is_equal(actual, expected):
        with nullcontext() if is_tensor(expected) else sys.modules["numpy"].errstate(all="ignore"):
            tolerance.assert_close(actual, expected, path)


def _as_array(value: Any, other: Any) -> Any:
    """Both become tensors if either is one. A Python float takes the precision of the other."""
    if is_tensor(value):
        return value
    is_python = not is_numpy(value)
    if is_tensor(other):
        torch = sys.modules["torch"]
        if is_python and isinstance(value, float | list) and other.is_floating_point():
            return torch.tensor(value, dtype=other.dtype, device=other.device)
        # The copy has no negative strides, which torch refuses.
        return torch.as_tensor(value if is_python else value.copy(), device=other.device)
    is_float = isinstance(value, float | list) and is_numpy(other) and other.dtype.kind == "f"
    array = importlib.import_module("numpy").asarray(
        value, other.dtype if is_python and is_float else None
    )
    return array.reshape(array.shape or 1)


def _as_dense_tensors(actual: Any, expected: Any, tolerance: Tolerance) -> tuple[Any, Any] | None:
    """Returns None for a pair that it has judged by itself."""
    torch = sys.modules["torch"]
    if is_quantized(expected):
        gaps = (actual.int_repr().int() - expected.int_repr().int()).abs()
        is_rounding = bool((gaps <= 1).all() and gaps.sum() <= _MOST_OFF_BY_ONE * gaps.numel())
        if tolerance.is_other_build and is_rounding and gaps.any():
            # Where the integers agree, the values show whether the scales do.
            return actual.dequantize()[gaps == 0], expected.dequantize()[gaps == 0]
        return actual.dequantize(), expected.dequantize()
    if expected.layout != torch.strided and not expected.is_nested:
        actual, expected = actual.to_dense(), expected.to_dense()
    if is_plain_array(actual) and is_plain_array(expected):
        return actual.detach().cpu(), expected.detach().cpu()
    torch.testing.assert_close(actual, expected, equal_nan=True)
    return None


def _assert_equal(actual: Any, expected: Any) -> None:
    if type(actual) is not type(expected):
        raise AssertionError(f"expected a {type(expected).__name__}, got a {type(actual).__name__}")
    if actual is expected:
        return
    try:
        has_equality = any("__eq__" in vars(owner) for owner in type(actual).__mro__[:-1])
        equal = actual == expected if has_equality else None
    except Exception:
        equal = None
    if is_numpy(equal):
        equal = actual.shape == expected.shape and bool(equal.all())  # type: ignore[union-attr]
    if not isinstance(equal, bool):
        raise Incomparable(f"cannot compare two {type(actual).__name__} objects; define check()")
    if not equal:
        raise AssertionError(_difference(actual, expected))


def _difference(actual: Any, expected: Any) -> str:
    """Long values are shown from just before the place where they part."""
    if isinstance(expected, set | frozenset):
        return f"only one has {min(map(repr, actual ^ expected)):.100}"
    is_text = isinstance(expected, str | bytes | bytearray)
    if is_numpy(expected) and actual.shape == expected.shape:
        actual, expected = actual.tolist(), expected.tolist()  # Its own repr leaves values out.
    ours, theirs = (it if is_text else repr(it) for it in (actual, expected))
    place = len(os.path.commonprefix([ours, theirs]))  # noqa: RUF071
    start = place - _CONTEXT if place > 2 * _CONTEXT else 0
    shown = [it[start : start + 4 * _CONTEXT] for it in (theirs, ours)]
    wanted, got = map(repr, shown) if is_text else shown
    return f"{f'from position {start:,}, ' if start else ''}expected {wanted}, got {got}"
