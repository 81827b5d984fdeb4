"""Finds the data that a benchmark and its callable hold."""

import dataclasses
import gc
import re
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from ..suite.benchmark import Benchmark
from . import arrays
from .paths import is_users

_DEEPEST = 4
_MOST_ITEMS = 256
_MOST_OBJECTS = 3000
COLLECTIONS = (list, set, dict, deque, bytearray)
_MACHINERY = {"torch", "opbench", "_pytest", "pluggy", "triton"}
_MODULES_OWN = re.compile("hook|^_(parameters|buffers|modules|non_persistent_buffers_set)$")


class Held(NamedTuple):
    name: str
    value: Any
    rebind: Callable[[Any], None] | None = None  # It makes the name mean this value again.


def is_data(value: Any) -> bool:
    """Whether it is an array, or a collection of plain values, that a call could change."""
    if isinstance(value, COLLECTIONS):
        items = list(islice(value.values() if isinstance(value, dict) else value, 8))
        atoms = (atom for item in items for atom in (item if type(item) is tuple else [item]))
        return bool(items) and all(isinstance(atom, arrays.ATOMS) for atom in atoms)
    return _is_an_array(value)


def data_of(instance: Benchmark, call: object = None) -> dict[str, Held]:
    """The data on the instance and in the callable, by name.

    An object of the instance's that holds arrays, such as a KV cache, is one piece of data. A
    module's buffers and the callable's own objects are an operator's state, and are left out.
    """
    own = vars(instance)
    rebind = getattr(instance, "_opbench_rebind", own.__setitem__)
    roots = [Held(name, value, partial(rebind, name)) for name, value in own.items()]
    return data_in(roots, parts_of(Held("", call)))


def data_in(inputs: Iterable[Held], own: Iterable[Held] = ()) -> dict[str, Held]:
    found: dict[str, Held] = {}
    seen: set[int] = set()
    for roots, with_objects in ((inputs, True), (own, False)):
        for held in (it for root in roots for it in _data_in(root, seen, 0, with_objects)):
            found[f"its own {held.name}" if held.name in found else held.name] = held
    return found


def _data_in(held: Held, seen: set[int], depth: int, with_objects: bool) -> Iterator[Held]:
    if id(held.value) in seen or isinstance(held.value, arrays.ATOMS):
        return
    if is_data(held.value) or (with_objects and _is_an_object_with_arrays(held.value)):
        seen.add(id(held.value))
        yield held
    elif depth < _DEEPEST:
        parts = islice(parts_of(held), _MOST_ITEMS)
        inner = [it for part in parts for it in _data_in(part, seen, depth + 1, with_objects)]
        yield from inner
        if inner and with_objects and has_parts(held.value):  # It may grow, or count its calls.
            seen.add(id(held.value))
            yield held


def has_parts(value: Any) -> bool:
    """Whether it is a container that can change, and whose arrays have names of their own."""
    is_record = arrays.is_plain_dataclass(value) or type(value) is types.SimpleNamespace
    return is_record or (type(value) in (list, dict) and not is_data(value))


def _is_an_object_with_arrays(value: Any) -> bool:
    is_whole = _is_users_object(value) and not (_is_a_module(value) or has_parts(value))
    return is_whole and bool(arrays_in(Held("", value)))


def _is_a_module(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch.nn"), "Module", ()))


def _is_users_object(value: Any) -> bool:
    """The state of a logger, a compiler or a test runner is no input, and must be left alone."""
    library = str(type(value).__module__).partition(".")[0]
    is_machinery = library in sys.stdlib_module_names or library in _MACHINERY
    is_plain = arrays.is_plain_object(value) or arrays.is_plain_dataclass(value)
    return is_plain and not is_machinery and not isinstance(value, Benchmark)


def arrays_in(root: Held) -> dict[str, Any]:
    if not sys.modules.keys() & {"numpy", "torch"}:
        return {}
    return {name: value for name, value, _ in state_in(root) if _is_an_array(value)}


def state_in(root: Held) -> Iterator[Held]:
    """The arrays, containers and `__dict__`s that a value's state lies in, without parameters."""
    seen, queue = {id(root.value)}, deque([root])
    while queue and len(seen) < _MOST_OBJECTS:
        name, value, _ = held = queue.popleft()
        parts: Iterable[Held] = ()
        if _is_an_array(value) or type(value) in (*COLLECTIONS, *arrays.PLAIN_DICTS):
            yield held
        if isinstance(value, list | tuple | dict):
            parts = parts_of(held)
        elif _is_a_module(value) or _is_users_object(value) or type(value) is types.SimpleNamespace:
            own = vars(value) if hasattr(value, "__dict__") else Slots(value)
            yield Held(name, own)
            if _is_a_module(value):
                yield Held(name, own["_buffers"])
                added = {key: it for key, it in own.items() if not _MODULES_OWN.search(key)}
                own = {**added, **own["_buffers"], **own["_modules"]}
            parts = (Held(f"{name}.{key}", item) for key, item in own.items())
        for part in islice(parts, _MOST_ITEMS):
            if id(part.value) not in seen and not isinstance(part.value, arrays.ATOMS):
                seen.add(id(part.value))
                queue.append(part)


def _is_an_array(value: Any) -> bool:
    return arrays.is_plain_array(value) or arrays.is_quantized(value)


class Slots(dict[str, Any]):
    """The fields of a dataclass that has no `__dict__`, as they were when this was made."""

    def __init__(self, owner: Any) -> None:
        super().__init__(
            (it.name, getattr(owner, it.name, None)) for it in dataclasses.fields(owner)
        )
        self.owner = owner


def digest_of(data: Any) -> int | None:
    """That of a container leaves out its arrays, which have their own."""
    if has_parts(data):
        parts = (it.value for it in parts_of(Held("", data)))
        return arrays.digest([it if isinstance(it, arrays.ATOMS) else 0 for it in parts])
    is_an_object = _is_users_object(data) and not _is_an_array(data)
    return arrays.digest(arrays_in(Held("", data)) if is_an_object else data)


def parts_of(held: Held) -> Iterator[Held]:
    name, value, _ = held
    prefix = f"{name}." if name else ""
    if isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            rebind = None if isinstance(value, tuple) else partial(value.__setitem__, key)
            yield Held(f"{name}[{key}]", item, rebind)
    elif _is_a_module(value):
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
        for key, item in vars(value).items():
            yield Held(prefix + key, item, partial(setattr, value, key))
    elif arrays.is_plain_dataclass(value):
        for field in dataclasses.fields(value):
            rebind = partial(object.__setattr__, value, field.name)
            yield Held(prefix + field.name, getattr(value, field.name, None), rebind)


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
        for own in [vars(it) for it in named if is_users_module(it)]:
            named += [own[name] for name in value.__code__.co_names if name in own]
        return [value.__closure__, value.__defaults__, vars(value), *named]
    if isinstance(value, types.ModuleType) or arrays.is_tensor(value):
        return []
    # A module's names would lead to everything that the process has imported.
    return [it for it in gc.get_referents(value) if not (type(it) is dict and "__spec__" in it)]


def is_users_module(value: Any) -> bool:
    return type(value) is types.ModuleType and is_users(str(vars(value).get("__file__")))


def arrays_in_reach(*roots: object) -> list[Any]:
    """Includes all of a large model, which has more parts than `reachable` looks at."""
    found = reachable(*roots)
    seen: set[object] = set()
    for model in list(filter(_is_a_module, found)):
        for _, part in model.named_modules(memo=seen):
            found += [*part.parameters(recurse=False), *part.buffers(recurse=False)]
    return list({id(it): it for it in filter(_is_an_array, found)}.values())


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
    return (
        isinstance(value, list | bytearray)
        and is_data(value)
        and value.count(value[0]) == len(value)
    )
