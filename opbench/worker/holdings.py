"""Finds the data that a benchmark and its callable hold, and puts it back as it was."""

import copy
import dataclasses
import gc
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import compress, islice
from typing import Any, NamedTuple

from ..suite.benchmark import Benchmark
from . import arrays
from .ownership import may_put_back

_DEEPEST = 4
_MOST_ITEMS = 256
_MOST_OBJECTS = 3000
_COLLECTIONS = (list, set, dict, deque, bytearray)


class Held(NamedTuple):
    name: str
    value: Any
    rebind: Callable[[Any], None] | None = None  # It makes the name mean this value again.


def is_data(value: Any) -> bool:
    """Whether it is an array, or a collection of plain values, that a call could change."""
    if isinstance(value, _COLLECTIONS):
        items = list(islice(value.values() if isinstance(value, dict) else value, 8))
        atoms = (atom for item in items for atom in (item if type(item) is tuple else [item]))
        return bool(items) and all(isinstance(atom, arrays.ATOMS) for atom in atoms)
    return arrays.is_plain_array(value) or arrays.is_quantized(value)


def data_of(instance: Benchmark, call: object = None) -> dict[str, Held]:
    """The data on the instance and in the callable, by name.

    A module's buffers and the insides of other objects are an operator's state, and are left out.
    """
    own = vars(instance)
    rebind = getattr(instance, "_opbench_rebind", own.__setitem__)
    roots = [Held(name, value, partial(rebind, name)) for name, value in own.items()]
    return data_in([*roots, *parts_of(Held("", call))])


def data_in(roots: Iterable[Held]) -> dict[str, Held]:
    found: dict[str, Held] = {}
    seen: set[int] = set()
    for root in roots:
        for held in _data_in(root, seen, 0):
            found[f"its own {held.name}" if held.name in found else held.name] = held
    return found


def _data_in(held: Held, seen: set[int], depth: int) -> Iterator[Held]:
    if id(held.value) in seen or isinstance(held.value, arrays.ATOMS):
        return
    if is_data(held.value):
        seen.add(id(held.value))
        yield held
    elif depth < _DEEPEST:
        for part in islice(parts_of(held), _MOST_ITEMS):
            yield from _data_in(part, seen, depth + 1)


def parts_of(held: Held) -> Iterator[Held]:
    name, value, _ = held
    prefix, torch = f"{name}." if name else "", sys.modules.get("torch")
    if isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            rebind = None if isinstance(value, tuple) else partial(value.__setitem__, key)
            yield Held(f"{name}[{key}]", item, rebind)
    elif torch and isinstance(value, torch.nn.Module):
        yield from (Held(prefix + key, item) for key, item in value.named_parameters())
    elif isinstance(value, partial):
        yield Held(name, value.func)
        for key, item in [*enumerate(value.args, 1), *value.keywords.items()]:
            yield Held(f"{prefix}argument {key}", item)
    elif isinstance(value, types.FunctionType):
        for key, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                yield Held(
                    prefix + key, cell.cell_contents, partial(setattr, cell, "cell_contents")
                )
        for key, item in enumerate(value.__defaults__ or (), 1):
            yield Held(f"{prefix}default {key}", item)
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        yield Held(name or "its object", value.__self__)
    elif isinstance(value, types.SimpleNamespace):
        yield from (Held(prefix + key, item) for key, item in vars(value).items())
    elif arrays.is_plain_dataclass(value):
        for field in dataclasses.fields(value):
            yield Held(prefix + field.name, getattr(value, field.name, None))


def reachable(*roots: object) -> list[Any]:
    """The nearest few thousand objects that these lead to, through caches and any other object."""
    found, queue = {id(root): root for root in roots}, deque(roots)
    while queue and len(found) < _MOST_OBJECTS:
        for item in _referents(queue.popleft())[:_MOST_ITEMS]:
            if id(item) not in found:
                found[id(item)] = item
                queue.append(item)
    return list(found.values())


def _referents(value: Any) -> list[Any]:
    if isinstance(value, type):
        return list(vars(value).values()) if issubclass(value, Benchmark) else []
    if isinstance(value, types.FunctionType):
        names = value.__globals__.keys() & set(value.__code__.co_names)
        named = [value.__globals__[name] for name in sorted(names)]
        return [value.__closure__, value.__defaults__, vars(value), *named]
    if isinstance(value, types.ModuleType) or arrays.is_tensor(value):
        return []
    # A module's names would lead to everything that the process has imported.
    return [it for it in gc.get_referents(value) if not (type(it) is dict and "__spec__" in it)]


def arrays_in_reach(*roots: object) -> list[Any]:
    """Includes all of a large model, which has more parts than `reachable` looks at."""
    found, torch = reachable(*roots), sys.modules.get("torch")
    seen: set[object] = set()
    for model in [it for it in found if torch and isinstance(it, torch.nn.Module)]:
        for _, part in model.named_modules(memo=seen):
            found += [*part.parameters(recurse=False), *part.buffers(recurse=False)]
    is_array = (it for it in found if arrays.is_plain_array(it) or arrays.is_quantized(it))
    return list({id(it): it for it in is_array}.values())


def names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def is_constant(value: Any) -> bool:
    """An accumulator or a buffer starts with one value throughout, and an input seldom does."""
    if arrays.is_plain_array(value):
        flat = value.reshape(-1)
        return bool((flat == flat[:1]).all() or (flat != flat).all())
    return isinstance(value, list | bytearray) and value.count(value[0]) == len(value)


class Saved:
    """Copies of some data, which `restore` writes back into the same objects, where it may."""

    def __init__(self, data: Iterable[Held]) -> None:
        self._copies = [(held, _copied(held.value)) for held in data]

    @cached_property
    def _restorable(self) -> list[tuple[Held, Any]]:
        allowed = may_put_back([held.value for held, _ in self._copies])
        return list(compress(self._copies, allowed))

    def restore(self) -> None:
        for (_, value, rebind), saved in self._restorable:
            if isinstance(value, list | bytearray):
                value[:] = saved
            elif isinstance(value, deque):
                value.clear()
                value.extend(saved)
            elif isinstance(value, set | dict):
                value.clear()
                value.update(saved)
            else:
                arrays.overwrite(value, saved)
            if rebind:
                rebind(value)


def _copied(value: Any) -> Any:
    return copy.copy(value) if isinstance(value, _COLLECTIONS) else arrays.copy_of(value)
