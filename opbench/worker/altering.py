"""Gives a benchmark other inputs than its own, to learn how its output depends on them."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ..suite.benchmark import Benchmark
from . import arrays
from .holdings import Held, Saved, data_of, is_data, reachable


@contextmanager
def scrambled(values: Iterable[Any], factor: float = 0.75) -> Iterator[None]:
    """Moves and scales the values, and later puts them back. The default keeps them in range.

    Integers are often indices, so they are only reversed, and only where there are no floats.
    """
    data = [value for value in values if isinstance(value, list) or arrays.is_plain_array(value)]
    data = list(filter(is_data, data))
    with ExitStack() as stack:
        for value in list(filter(_holds_floats, data)) or data:
            saved = Saved([Held("", value)])
            with suppress(RuntimeError, ValueError, TypeError):  # It may be read-only or broadcast.
                _scramble(value, factor)
                stack.callback(saved.restore)
        yield


def _holds_floats(value: Any) -> bool:
    return type(value[0]) is float if isinstance(value, list) else arrays.is_floating(value)


def _scramble(value: Any, factor: float) -> None:
    if isinstance(value, list):
        value[:] = [factor * it - 0.01 if type(it) is float else it for it in reversed(value)]
        return
    library, plain = arrays.library_of(value), arrays.copy_of(value)
    moved = library.flip(plain.reshape(-1), (0,)).reshape(value.shape)
    arrays.overwrite(value, moved * factor + 0.01 if arrays.is_floating(value) else moved)


@contextmanager
def with_other_floats(
    instance: Benchmark, is_widened: bool, jitter: float, seed: int
) -> Iterator[None]:
    """Casts the float inputs to 64 bits, or moves each by up to the share `jitter`, or both."""
    with ExitStack() as stack:
        for value in reachable(instance):
            if arrays.is_tensor(value) and _is_float_array(value):
                # Other benchmarks may share it, so it is put back.
                stack.callback(setattr, value, "data", value.data)
                value.data = _changed(value.data, is_widened, jitter, seed)
        for _, value, rebind in data_of(instance).values():
            if rebind and arrays.is_numpy(value) and _is_float_array(value):
                stack.callback(rebind, value)
                rebind(_changed(value, is_widened, jitter, seed))
        yield


def _is_float_array(value: Any) -> bool:
    return arrays.is_plain_array(value) and arrays.is_floating(value) and arrays.size_of(value) > 0


def _changed(array: Any, is_widened: bool, jitter: float, seed: int) -> Any:
    library = arrays.library_of(array)
    wide = library.promote_types(array.dtype, library.float64) if is_widened else array.dtype
    changed = array.to(wide, copy=True) if arrays.is_tensor(array) else array.astype(wide)
    # Whole numbers are masks, counts and the like, which were never rounded.
    if jitter and not bool((changed.real == changed.real.round()).all()):
        changed *= 1 + jitter * _noise_like(changed, seed)
    return changed


def _noise_like(array: Any, seed: int) -> Any:
    """It is uniform from -1 to 1, and equal for equal arrays, which thus stay equal."""
    library = arrays.library_of(array)
    seed = random.Random(f"{seed} {arrays.digest(array)}").getrandbits(32)
    if arrays.is_tensor(array):
        uniform = library.rand(
            array.shape, generator=library.Generator().manual_seed(seed), device="cpu"
        )
        return 2 * uniform.to(array.device, array.real.dtype) - 1
    return library.random.default_rng(seed).uniform(-1, 1, array.shape)
