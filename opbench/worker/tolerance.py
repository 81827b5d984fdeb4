"""How near two arrays must be. docs/checks.md explains the rule."""

import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..suite.case import GivenTolerance
from . import arrays

# Takes the path of a leaf, whether to widen the inputs, a jitter and its seed. Returns that leaf of
# the reference's output on such inputs, or None if there is none.
Rerun = Callable[[str, bool, float, int], Any]

_FLOAT32_EPSILON = 2.0**-23
_RELATIVE = {32: 1e-5, 64: 1e-9}  # Narrower types get two of their own epsilons.
_MOST_FOR_SUMS = 1.5e-4  # Float32 work that was done in float16 must still fail.
_WIDEST = 150  # Large values that are further above the typical size are taken for a mask.
_SHORTEST_AXIS = 8
_FEW_ELEMENTS = 64
_OVER_MEAN_NOISE, _OVER_LARGEST_NOISE = 12, 6
_MOST_OF_THE_SIZE = 0.25


@dataclass(frozen=True)
class Tolerance:
    given: GivenTolerance | None = None
    longest_axis: int = 1  # These three describe the inputs.
    largest_size: int = 1
    has_only_narrow_floats: bool = False
    rerun: Rerun | None = None
    is_reordered: bool = False  # A compiler's errors go with the largest value.
    is_other_build: bool = False

    def assert_close(self, actual: Any, expected: Any, path: str) -> None:
        """The two are dense arrays of one library, dtype and shape."""
        if self.given is None and not arrays.is_floating(expected):
            return _require(actual == expected, actual, expected, "not equal")
        ours, theirs = _to_compute_with(actual), _to_compute_with(expected)
        if self.given is not None:
            allowed = self.given["atol"] + self.given["rtol"] * _size(theirs)
            return _require(_within(ours, theirs, allowed), actual, expected, "not close")
        relative, floor = self._relative(expected), _least_step(expected)
        typical, large = _usual_sizes(theirs)
        allowed = relative * (_size(theirs) + typical) + floor
        if _finfo(expected).bits >= 32:
            # Small values may be differences of large ones, as GELU's are below zero.
            allowed = allowed + 8 * float(_finfo(expected).eps) * min(large, _WIDEST * typical)
        if self.is_reordered:
            roundings = 64 if _finfo(expected).bits >= 32 else 4
            allowed = allowed + roundings * float(_finfo(expected).eps * _size(theirs).max())
        is_right = _within(ours, theirs, allowed)
        if not is_right.all() and self.rerun:
            truth, noise = _truth_and_noise(self.rerun, path, expected, relative)
            allowed = allowed + noise
            is_right = _within(ours, theirs, allowed) | _within(_widened(ours), truth, allowed)
        _require(is_right, actual, expected, "not close")

    def _relative(self, expected: Any) -> float:
        bits = _finfo(expected).bits
        if bits < 32:
            return 2 * float(_finfo(expected).eps)
        if bits >= 64 and not self.has_only_narrow_floats:
            return _RELATIVE[64]
        # The error of a sum grows with the root of its length.
        terms = max(self.longest_axis, self.largest_size // arrays.size_of(expected))
        return min(max(_RELATIVE[32], _FLOAT32_EPSILON * math.sqrt(terms) / 2), _MOST_FOR_SUMS)


def _truth_and_noise(rerun: Rerun, path: str, expected: Any, relative: float) -> tuple[Any, Any]:
    """The reference's output in float64, and how far honest rounding may take a kernel from it."""
    library, theirs = arrays.library_of(expected), _widened(expected)

    def again(is_widened: bool, jitter: float = 0, seed: int = 0) -> Any:
        found = rerun(path, is_widened, jitter, seed)
        return None if found is None else _like(theirs, found)

    def shaken(centre: Any, is_widened: bool) -> Any:
        """How far the output moves when the inputs move by about one rounding."""
        noise = library.zeros_like(_size(centre))
        for seed in range(3 if arrays.size_of(centre) < _FEW_ELEMENTS else 1):
            if (moved := again(is_widened, relative / 4, seed)) is not None:
                noise = library.maximum(noise, _size(moved - centre))
        return noise

    truth = again(is_widened=True)
    if truth is not None:
        noise, own_error = shaken(truth, is_widened=True), _size(theirs - truth)
        # Otherwise it computes something else in float64, as random operators do.
        explained = _MOST_OF_THE_SIZE * _rms(truth) + _OVER_MEAN_NOISE * _rms(noise)
        truth = truth if _rms(own_error) <= explained else None
    if truth is None:
        truth, noise, own_error = theirs, shaken(theirs, is_widened=False), 0 * _size(theirs)
    # The relative part of the tolerance already covers noise that is in proportion to a value.
    pooled = _pooled((library.maximum(noise, own_error) - relative / 4 * _size(truth)).clip(0))
    if arrays.size_of(truth) >= _FEW_ELEMENTS or _finfo(expected).bits < 32:
        pooled = pooled.clip(0, max(_MOST_OF_THE_SIZE * _rms(truth), 2 * float(own_error.max())))
    return truth, pooled


def _pooled(noise: Any) -> Any:
    """One element's noise may be small by luck, so each takes that of its row or its column."""
    library = arrays.library_of(noise)
    if arrays.size_of(noise) < _FEW_ELEMENTS:
        return 0 * noise + _OVER_LARGEST_NOISE * noise.max()
    pooled = 0 * noise + noise.mean()
    for axis, length in enumerate(noise.shape):
        if length >= _SHORTEST_AXIS:
            pooled = library.maximum(pooled, noise.mean(axis=axis, keepdims=True))
    return _OVER_MEAN_NOISE * pooled


def _within(actual: Any, expected: Any, allowed: Any) -> Any:
    are_both_nan = (actual != actual) & (expected != expected)
    return (abs(actual - expected) <= allowed) | (actual == expected) | are_both_nan


def _require(is_right: Any, actual: Any, expected: Any, fault: str) -> None:
    if is_right.all():
        return
    library = arrays.library_of(expected)
    ours, theirs, is_wrong = (it.reshape(-1) for it in (actual, expected, ~is_right))
    gaps = library.nan_to_num(abs(_widened(ours) - _widened(theirs)), nan=math.inf)
    worst = int(library.where(is_wrong, gaps, -1.0).argmax())
    got, wanted = ours[worst].item(), theirs[worst].item()
    raise AssertionError(
        f"{int(is_wrong.sum()):,} of {arrays.size_of(expected):,} values are {fault}. Greatest "
        f"absolute difference: {abs(got - wanted):.3g} at index "
        f"{tuple(_index(worst, expected.shape))}, where {got:.7g} should be {wanted:.7g}"
    )


def _index(flat: int, shape: tuple[int, ...]) -> Iterator[int]:
    return (flat // math.prod(shape[axis + 1 :]) % length for axis, length in enumerate(shape))


def _size(array: Any) -> Any:
    """Returns absolute values, with 0 for those that are not finite."""
    return arrays.library_of(array).nan_to_num(abs(array), nan=0.0, posinf=0.0)


def _usual_sizes(array: Any) -> tuple[float, float]:
    """The median and upper quartile of the sizes that are not zero. Outliers do not move them."""
    flat = _size(array).reshape(-1)
    nonzero = flat[flat > 0]
    sizes = sorted(nonzero[:: len(nonzero) // 1024 | 1].tolist())
    # The median is taken a little low, since a triangular mask takes about half of the values.
    return (sizes[len(sizes) * 2 // 5], sizes[len(sizes) * 3 // 4]) if sizes else (0, 0)


def _rms(array: Any) -> float:
    sizes = _size(array)
    largest = float(sizes.max())
    return largest * math.sqrt(float(((sizes / largest) ** 2).mean())) if largest else 0


def _finfo(array: Any) -> Any:
    return arrays.library_of(array).finfo(array.dtype)


def _least_step(array: Any) -> float:
    return float(_finfo(array).tiny) * float(_finfo(array).eps)


def _to_compute_with(array: Any) -> Any:
    return array if arrays.is_floating(array) and array.itemsize >= 4 else _widened(array)


def _widened(array: Any) -> Any:
    if arrays.is_tensor(array):
        return array.cdouble() if array.is_complex() else array.double()
    return array.astype(complex if array.dtype.kind == "c" else float)


def _like(model: Any, value: Any) -> Any:
    """The value as a wide array of the model's library and shape, or None if it cannot be."""
    try:
        if arrays.is_tensor(model):
            found = importlib.import_module("torch").as_tensor(value, dtype=model.dtype)
            found = found.detach().cpu()
        else:
            found = importlib.import_module("numpy").asarray(value, model.dtype)
        return found.reshape(model.shape)
    except (TypeError, ValueError, RuntimeError):
        return None
