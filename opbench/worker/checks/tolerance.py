"""How near two arrays must be. docs/checks.md explains the rule."""

import importlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...suite.case import GivenTolerance
from .. import arrays

# Takes a leaf's path, the bits to widen the inputs to or 0, a jitter and its seed. Returns that
# leaf of the reference's answer on such inputs, or None if there is none.
Rerun = Callable[[str, int, float, int], Any]

LARGE = 2**21  # To save memory, an output with more elements is made only once more.

_FLOAT32_EPSILON = 2.0**-23
_RELATIVE = {32: 1e-5, 64: 1e-9}  # Narrower types get two of their own epsilons.
_MOST_FOR_SUMS = 1.5e-4  # Float32 work that was done in float16 must still fail.
_WIDEST = 150  # Large values that are further above the typical size are taken for a mask.
_SHORTEST_AXIS = 8
_FEW_ELEMENTS = 64
_OVER_MEAN_NOISE, _OVER_LARGEST_NOISE = 12, 6
_MOST_OF_THE_SIZE = 0.25
_MOST_OFF_BY_ONE, _OVER_OWN_MISROUNDINGS = 0.1, 3

Part = tuple[slice, ...]


@dataclass(frozen=True)
class Tolerance:
    given: GivenTolerance | None = None
    longest_axis: int = 1  # These three describe the inputs.
    largest_size: int = 1
    has_only_narrow_floats: bool = False
    inner_epsilon: float = 0  # The precision that it computes in, if lower than its output's.
    rerun: Rerun | None = None
    are_ties: Callable[[Any, Any], bool] | None = None  # Asked about integers that differ.
    is_reordered: bool = False  # A compiler's errors go with the largest value.
    is_other_build: bool = False
    is_curt: bool = False  # Nobody reads the message, so the first wrong value is enough.

    def assert_close(self, actual: Any, expected: Any, path: str) -> None:
        """The two are dense arrays of one library, dtype and shape, and are judged slab by slab."""
        is_exact = self.given is None and not arrays.is_floating(expected)
        share, least = (0, 0) if is_exact else self._bounds(expected)

        def is_near(part: Part, noise: Any = 0, truth: Any = None) -> Any:
            if is_exact:
                return actual[part] == expected[part]
            ours, theirs = _to_compute_with(actual[part]), _to_compute_with(expected[part])
            allowed = share * _size(theirs) + least + noise
            near = _within(ours, theirs, allowed)
            return near if truth is None else near | _within(_widened(ours), truth, allowed)

        def is_within_noise(part: Part) -> Any:
            assert self.rerun
            truth, noise = _truth_and_noise(self.rerun, path, expected, part, share)
            return is_near(part, noise, truth)

        def is_hopeless(part: Part) -> bool:
            """A large output is not made again for an error that no noise would excuse."""
            sizes = _size(_to_compute_with(expected[part]))
            return not is_near(part, _MOST_OF_THE_SIZE * (_rms(sizes) + sizes)).all()

        missing = (part for part in arrays.slabs(expected.shape) if not is_near(part).all())
        misses = list(islice(missing, 1 if self.is_curt and not self.rerun else None))
        if not misses or (self.are_ties and self.are_ties(actual, expected)):
            return
        if is_exact and self.rerun and _rounds_as_badly(self.rerun, path, actual, expected, misses):
            return
        has_second_chance = self.rerun and self.given is None and not is_exact
        if has_second_chance and arrays.size_of(expected) > LARGE:
            has_second_chance = not any(map(is_hopeless, misses))
        is_right = is_within_noise if has_second_chance else is_near
        judged = ((part, is_right(part)) for part in misses)
        _require(judged, actual, expected, "not equal" if is_exact else "not close")

    def _bounds(self, expected: Any) -> tuple[float, float]:
        """A value may be off by the first times its size, plus the second."""
        if self.given is not None:
            return self.given["rtol"], self.given["atol"]
        relative, limits = max(self._relative(expected), 2 * self.inner_epsilon), _finfo(expected)
        typical, large, largest = _usual_sizes(expected)
        least = relative * typical + float(limits.tiny) * float(limits.eps)
        if limits.bits >= 32:
            # Small values may be differences of large ones, as GELU's are below zero.
            least += 8 * float(limits.eps) * min(large, _WIDEST * typical)
        if self.is_reordered:
            least += (64 if limits.bits >= 32 else 4) * float(limits.eps) * largest
        return relative, least

    def _relative(self, expected: Any) -> float:
        bits = _finfo(expected).bits
        if bits < 32:
            return 2 * float(_finfo(expected).eps)
        if bits >= 64 and not self.has_only_narrow_floats:
            return _RELATIVE[64]
        # The error of a sum grows with the root of its length.
        terms = max(self.longest_axis, self.largest_size // arrays.size_of(expected))
        return min(max(_RELATIVE[32], _FLOAT32_EPSILON * math.sqrt(terms) / 2), _MOST_FOR_SUMS)


def _rounds_as_badly(
    rerun: Rerun, path: str, actual: Any, expected: Any, misses: list[Part]
) -> bool:
    """Whether quantized bytes are off by one about as seldom as the reference's own are."""
    ours = theirs = 0
    for part in misses:
        gaps = abs(_widened(actual[part]) - _widened(expected[part]))
        if gaps.max() > 1 or gaps.mean() > _MOST_OFF_BY_ONE or expected.itemsize > 1:
            return False
        truth = rerun(path, 32 if arrays.size_of(expected) > LARGE else 64, 0, 0)
        if truth is None or (truth := _like(gaps, truth, expected.shape, part)) is None:
            return False
        ours, theirs = ours + int(gaps.sum()), theirs + int((truth != expected[part]).sum())
    return ours <= _OVER_OWN_MISROUNDINGS * theirs


def _truth_and_noise(
    rerun: Rerun, path: str, expected: Any, part: Part, relative: float
) -> tuple[Any, Any]:
    """The reference's output in float64, and how far honest rounding may take a kernel from it."""
    library, theirs = arrays.library_of(expected), _widened(expected[part])

    def again(bits: int, jitter: float = 0, seed: int = 0) -> Any:
        found = rerun(path, bits, jitter, seed)
        return None if found is None else _like(theirs, found, expected.shape, part)

    def shaken(centre: Any, bits: int) -> Any:
        """How far the output moves when the inputs move by about one rounding."""
        noise = library.zeros_like(_size(centre))
        for seed in range(3 if arrays.size_of(centre) < _FEW_ELEMENTS else 1):
            if (moved := again(bits, relative / 4, seed)) is not None:
                noise = library.maximum(noise, _size(moved - centre))
        return noise

    if not (is_large := arrays.size_of(expected) > LARGE):
        truth = again(64)
    else:
        truth = again(32) if _finfo(expected).bits < 32 else None
    if truth is not None:
        own_error = _size(theirs - truth)
        noise = own_error if is_large else shaken(truth, 64)
        # Otherwise it computes something else on wider numbers, as random operators do.
        explained = _MOST_OF_THE_SIZE * _rms(truth) + (
            0 if is_large else _OVER_MEAN_NOISE * _rms(noise)
        )
        truth = truth if _rms(own_error) <= explained else None
    if truth is None:
        truth, noise, own_error = theirs, shaken(theirs, 0), 0 * _size(theirs)
    # The relative part of the tolerance already covers noise that is in proportion to a value.
    pooled = _pooled((library.maximum(noise, own_error) - relative / 4 * _size(truth)).clip(0))
    if arrays.size_of(truth) >= _FEW_ELEMENTS or _finfo(expected).bits < 32:
        pooled = pooled.clip(0, max(_MOST_OF_THE_SIZE * _rms(truth), 2 * float(own_error.max())))
    return truth, library.maximum(pooled, own_error)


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


def _require(judged: Iterable[tuple[Part, Any]], actual: Any, expected: Any, fault: str) -> None:
    """Takes some slabs, each with a mask of its right values."""
    library, count, worst = arrays.library_of(expected), 0, (-1.0, (0,))
    for part, is_right in judged:
        if is_right.all():
            continue
        gaps = abs(_widened(actual[part]) - _widened(expected[part]))
        gaps = library.where(is_right, -1.0, library.nan_to_num(gaps, nan=math.inf))
        inner = zip(part, _index(int(gaps.argmax()), gaps.shape), strict=True)
        place: Any = tuple((cut.start or 0) + offset for cut, offset in inner)
        count, worst = count + int((~is_right).sum()), max(worst, (float(gaps.max()), place))
    if count:
        got, wanted = actual[worst[1]].item(), expected[worst[1]].item()
        raise AssertionError(
            f"{count:,} of {arrays.size_of(expected):,} values are {fault}. Greatest absolute "
            f"difference: {abs(got - wanted):.3g} at index {worst[1]}, where {_shown(got, wanted)} "
            f"should be {_shown(wanted, got)}"
        )


def _shown(number: Any, other: Any) -> str:
    return f"{number:.7g}" if f"{number:.7g}" != f"{other:.7g}" else repr(number)


def _index(flat: int, shape: tuple[int, ...]) -> Iterator[int]:
    return (flat // math.prod(shape[axis + 1 :]) % length for axis, length in enumerate(shape))


def _size(array: Any) -> Any:
    """Returns absolute values, with 0 for those that are not finite."""
    return arrays.library_of(array).nan_to_num(abs(array), nan=0.0, posinf=0.0)


def _usual_sizes(array: Any) -> tuple[float, float, float]:
    """The median, upper quartile and largest of the sizes that are not zero."""
    parts, sizes, largest = arrays.slabs(array.shape), list[float](), 0.0
    for part in parts:
        flat = _size(_to_compute_with(array[part])).reshape(-1)
        nonzero, largest = flat[flat > 0], max(largest, float(flat.max()))
        sizes += nonzero[:: len(nonzero) // max(1024 // len(parts), 16) | 1].tolist()
    sizes = sorted(sizes) or [0]
    # The median is taken a little low, since a triangular mask takes about half of the values.
    return sizes[len(sizes) * 2 // 5], sizes[len(sizes) * 3 // 4], largest


def _rms(array: Any) -> float:
    sizes = _size(array)
    largest = float(sizes.max())
    return largest * math.sqrt(float(((sizes / largest) ** 2).mean())) if largest else 0


def _finfo(array: Any) -> Any:
    return arrays.library_of(array).finfo(array.dtype)


def _to_compute_with(array: Any) -> Any:
    return array if arrays.is_floating(array) and array.itemsize >= 4 else _widened(array)


def _widened(array: Any) -> Any:
    if arrays.is_tensor(array):
        return array.cdouble() if array.is_complex() else array.double()
    return array.astype(complex if array.dtype.kind == "c" else float)


def _like(model: Any, value: Any, shape: tuple[int, ...], part: Part) -> Any:
    """A part of the value as an array of the model's library and dtype, or None."""
    try:
        if arrays.is_plain_array(value):
            value, shape, part = value.reshape(shape)[part], model.shape, ()
        if arrays.is_tensor(model):
            found = importlib.import_module("torch").as_tensor(value, dtype=model.dtype)
            found = found.detach().cpu()
        else:
            found = importlib.import_module("numpy").asarray(value, model.dtype)
        return found.reshape(shape)[part]
    except (TypeError, ValueError, RuntimeError):
        return None
