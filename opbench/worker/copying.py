"""Copies callables together with their arrays, so that a check can alter the copies."""

import sys
import types
from functools import partial
from itertools import pairwise
from typing import Any

from . import arrays
from .holdings import is_users_module, names_in
from .paths import is_environment

_MOST_OBJECTS = 50_000


class Copier:
    """Unlike `deepcopy`, it enters closures and globals, and runs no code of the user's."""

    def __init__(self) -> None:
        self.arrays: list[tuple[Any, Any]] = []  # Each original, with its copy.
        self._copies: dict[int, Any] = {}
        self._integers: set[int] = set()
        self._is_whole = True

    @property
    def is_faithful(self) -> bool:
        """Whether the copies hang together as the originals do, with no way back to those."""
        extents = sorted(arrays.extent(original) for original, _ in self.arrays)
        are_apart = all(first[1] <= second[0] for first, second in pairwise(extents))
        holds_an_address = any(start in self._integers for start, _ in extents)
        return self._is_whole and are_apart and not holds_an_address

    @property
    def copies(self) -> list[Any]:
        return [made for original, made in self._copies.values() if made is not original]

    def copy(self, value: Any) -> Any:
        if type(value) is int:
            self._integers.add(value)
        if arrays.is_immutable(value):
            return value
        if id(value) not in self._copies:
            if len(self._copies) > _MOST_OBJECTS:
                return self._shared(value)
            self._copies[id(value)] = value, self._made_from(value)
        return self._copies[id(value)][1]

    def _made_from(self, value: Any) -> Any:
        if arrays.is_plain_array(value):
            return self._array(value)
        if isinstance(value, types.FunctionType):
            return value if is_environment(value.__code__.co_filename) else self._function(value)
        if isinstance(value, types.MethodType):
            return types.MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if isinstance(value, types.BuiltinMethodType):
            owner = self.copy(value.__self__)
            return value if owner is value.__self__ else getattr(owner, value.__name__)
        if type(value) is partial:
            return partial(
                self.copy(value.func), *self.copy(value.args), **self.copy(value.keywords)
            )
        if type(value) is tuple:
            return tuple(map(self.copy, value))
        if type(value) is list:
            made = self._start(value, [])
            made += map(self.copy, value)
        elif type(value) in arrays.PLAIN_DICTS:
            made = self._start(value, value.copy())
            made.update({key: self.copy(item) for key, item in value.items()})
        elif arrays.is_plain_object(value):
            kind: Any = type(value)
            made = self._start(value, kind.__new__(kind))
            vars(made).update({key: self.copy(item) for key, item in vars(value).items()})
        else:
            made = value.copy() if type(value) is set else self._shared(value)
        return made

    def _start(self, value: Any, made: Any) -> Any:
        """Notes a copy before it is filled, since its parts may lead back to it."""
        self._copies[id(value)] = value, made
        return made

    def _shared(self, value: Any) -> Any:
        self._is_whole = False
        return value

    def _array(self, array: Any) -> Any:
        made = arrays.copy_of(array)
        if arrays.is_tensor(array):
            is_parameter = type(array) is (parameter := sys.modules["torch"].nn.Parameter)
            made = parameter(made, False) if is_parameter else made
            made.requires_grad_(array.requires_grad)
        self.arrays.append((array, made))
        return made

    def _module(self, module: Any, user: Any) -> Any:
        """A stand-in that has copies of what the function `user` takes from it."""
        if id(module) not in self._copies:
            vars(self._start(module, types.ModuleType(module.__name__))).update(vars(module))
        made = self._copies[id(module)][1]
        for name in vars(module).keys() & names_in(user.__code__):
            setattr(made, name, self.copy(vars(module)[name]))
        return made

    def _function(self, function: Any) -> Any:
        if id(scope := function.__globals__) not in self._copies:
            self._start(scope, dict(scope))
        own_scope, cells = self._copies[id(scope)][1], function.__closure__ or ()
        new = [cell for cell in cells if id(cell) not in self._copies]
        for cell in new:
            self._start(cell, types.CellType())
        closure = tuple(self._copies[id(cell)][1] for cell in cells)
        made = types.FunctionType(function.__code__, own_scope, closure=closure)
        self._start(function, made)
        for cell in (cell for cell in new if _is_filled(cell)):
            self._copies[id(cell)][1].cell_contents = self.copy(cell.cell_contents)
        for name in scope.keys() & names_in(function.__code__):
            is_module = is_users_module(value := scope[name])
            own_scope[name] = self._module(value, function) if is_module else self.copy(value)
        for part in ("__defaults__", "__kwdefaults__", "__dict__"):
            setattr(made, part, self.copy(getattr(function, part)))
        return made


def _is_filled(cell: types.CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True
