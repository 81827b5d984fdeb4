"""Gives a benchmark other inputs than its own, to learn how its output depends on them.

Every write that a check makes goes through this module, which keeps it out of the user's sight.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ...suite.benchmark import Benchmark
from ...suite.case import CaseSpec
from .. import arrays
from ..holdings import Held, arrays_in_reach, data_of, is_data
from ..instances import Instances
from ..live import Lent
from ..ownership import accesses
from ..restoring import Saved


class OffLimits(Exception):
    """A check would have to write to memory that is not opbench's to change."""


@contextmanager
def alterable(instances: Instances, case: CaseSpec) -> Iterator["Alterable"]:
    """Sets the case up again, on copies of any arrays that others can see."""
    instance = instances.set_up(case)
    subject = Alterable(instance.on_copies() if isinstance(instance, Lent) else instance)
    found = arrays_in_reach(subject.instance)
    foreign = {id(it) for it, own in zip(found, accesses(found), strict=True) if own != "private"}
    with subject.replaced(lambda it: id(it) in foreign, arrays.copy_of):
        subject.require_privacy()
        yield subject


class Alterable:
    def __init__(self, instance: Benchmark) -> None:
        self.instance = instance

    @property
    def is_faithful(self) -> bool:
        """Whether it behaves as the user's own objects would, so that it can show a fault."""
        return not isinstance(self.instance, Lent) or self.instance.is_faithful

    def require_privacy(self, *further: object) -> None:
        """A call could write what it makes of altered inputs to any shared array in its reach."""
        if "shared" in accesses(arrays_in_reach(self.instance, *further)):
            raise OffLimits

    @contextmanager
    def scrambled(self, values: Iterable[Any], factor: float = 0.75) -> Iterator[None]:
        """Moves and scales the values, and later puts them back. The default keeps them in range.

        Integers are often indices, so they are only reversed, and only where there are no floats.
        """
        data = self._writable([value for value in values if _holds_numbers(value)])
        with ExitStack() as stack:
            for value in list(filter(_holds_floats, data)) or data:
                saved = Saved([Held("", value)])
                with suppress(RuntimeError, ValueError, TypeError):  # It may be broadcast.
                    _scramble(value, factor)
                    stack.callback(saved.restore)
            yield

    @contextmanager
    def poisoned(self, holders: list[Any]) -> Iterator[int | None]:
        """Yields the digest of the spoiled values, or None if their type cannot be spoiled."""
        if len(self._writable(holders)) < len(holders):
            raise OffLimits
        poison, found = arrays.copy_of(holders[0]), None
        with ExitStack() as stack:
            with suppress(RuntimeError, ValueError, NotImplementedError):
                poison[...] = math.nan if arrays.is_floating(poison) else ~poison
                for holder in holders:
                    saved = Saved([Held("", holder)])
                    arrays.overwrite(holder, poison)
                    stack.callback(saved.restore)
                found = arrays.digest(poison) if arrays.size_of(poison) else None
            yield found

    @contextmanager
    def with_other_floats(self, bits: int, jitter: float, seed: int) -> Iterator[None]:
        """Widens the float inputs to `bits`, or moves each by up to the share `jitter`, or both."""
        with self.replaced(_is_float_array, lambda it: _changed(it, bits, jitter, seed)):
            yield

    @contextmanager
    def replaced(
        self, is_wanted: Callable[[Any], bool], change: Callable[[Any], Any]
    ) -> Iterator[None]:
        """Swaps arrays for new ones, which writes to none. Other benchmarks may share them."""
        with ExitStack() as stack:
            for value in arrays_in_reach(self.instance):
                if arrays.is_tensor(value) and self._is_ours(value) and is_wanted(value):
                    stack.callback(setattr, value, "data", value.data)
                    value.data = change(value.data)
            for _, value, rebind in data_of(self.instance).values():
                if rebind and arrays.is_numpy(value) and self._is_ours(value) and is_wanted(value):
                    stack.callback(rebind, value)
                    rebind(change(value))
            yield

    def _is_ours(self, value: Any) -> bool:
        return not isinstance(self.instance, Lent) or self.instance.is_a_copy(value)

    def _writable(self, values: list[Any]) -> list[Any]:
        pairs = zip(values, accesses(values), strict=True)
        return [value for value, access in pairs if access == "private" and self._is_ours(value)]


def _holds_numbers(value: Any) -> bool:
    """A list of texts may name files, which must not change places."""
    if type(value) is list:
        return is_data(value) and all(type(item) in (int, float) for item in value)
    return arrays.is_plain_array(value)


def _holds_floats(value: Any) -> bool:
    return type(value[0]) is float if isinstance(value, list) else arrays.is_floating(value)


def _scramble(value: Any, factor: float) -> None:
    if isinstance(value, list):
        value[:] = [factor * it - 0.01 if type(it) is float else it for it in reversed(value)]
        return
    library, plain = arrays.library_of(value), arrays.copy_of(value)
    moved = library.flip(plain.reshape(-1), (0,)).reshape(value.shape)
    arrays.overwrite(value, moved * factor + 0.01 if arrays.is_floating(value) else moved)


def _is_float_array(value: Any) -> bool:
    return arrays.is_plain_array(value) and arrays.is_floating(value) and arrays.size_of(value) > 0


def _changed(array: Any, bits: int, jitter: float, seed: int) -> Any:
    library = arrays.library_of(array)
    wide = (
        library.promote_types(array.dtype, getattr(library, f"float{bits}"))
        if bits
        else array.dtype
    )
    changed = array.to(wide, copy=True) if arrays.is_tensor(array) else array.astype(wide)
    parts = arrays.slabs(array.shape)
    # Whole numbers are masks, counts and the like, which were never rounded.
    if jitter and not all((changed[it].real == changed[it].real.round()).all() for it in parts):
        # Equal arrays get equal noise, and so stay equal.
        seeds = random.Random(f"{seed} {arrays.digest(changed)}")
        for part in parts:
            changed[part] *= 1 + jitter * _noise_like(changed[part], seeds.getrandbits(32))
    return changed


def _noise_like(array: Any, seed: int) -> Any:
    """Uniform from -1 to 1."""
    library = arrays.library_of(array)
    if arrays.is_tensor(array):
        uniform = library.rand(
            array.shape, generator=library.Generator().manual_seed(seed), device="cpu"
        )
        return 2 * uniform.to(array.device, array.real.dtype) - 1
    return library.random.default_rng(seed).uniform(-1, 1, array.shape)
