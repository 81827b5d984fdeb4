"""Benchmarks of inputs that exist already, and that `setup` therefore cannot make again.

All instances share those inputs. So whatever one has changed is put back when another takes over.
"""

import inspect
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar
from weakref import WeakSet

from ..suite.benchmark import Benchmark
from . import arrays
from .holdings import Held, Saved, data_in, parts_of
from .made_up import attribute_for

_CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)


class Arguments:
    """The arguments of a call, under the names that the function has for them."""

    def __init__(self, function: object, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._args, self._kwargs = list(args), dict(kwargs)
        names = dict(enumerate(_positional_names(function)))
        self.held = [
            Held(names.get(i, f"argument {i + 1}"), value, partial(self._args.__setitem__, i))
            for i, value in enumerate(args)
        ]
        self.held += [Held(k, v, partial(self._kwargs.__setitem__, k)) for k, v in kwargs.items()]

    def bound_to(self, function: Callable[..., object]) -> Callable[[], object]:
        return partial(function, *self._args, **self._kwargs) if self.held else function


def _positional_names(function: Any) -> list[str]:
    with suppress(TypeError, ValueError):  # Built-in functions may have no signature.
        parameters = inspect.signature(function).parameters.values()
        return [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    return []


def variables_of(function: Any, with_globals: bool) -> Iterator[Held]:
    """What a callable brings with it, such as the tensors that a lambda names."""
    yield from parts_of(Held("", function))
    if with_globals and isinstance(function, types.FunctionType):
        scope = function.__globals__
        for name in filter(scope.__contains__, _names_in(function.__code__)):
            yield Held(name, scope[name], partial(scope.__setitem__, name))


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


class SharedInputs:
    """`further` is data that is put back too, but that the checks do not take for an input."""

    def __init__(self, variables: Iterable[Held], further: Iterable[Held] = ()) -> None:
        self.named: dict[str, Held] = {}
        for held in variables:
            if not isinstance(held.value, _CODE):
                self.named.setdefault(attribute_for(held.name), held)
        data = {id(it.value): it for it in [*further, *data_in(self.named.values()).values()]}
        self._steady = [(it.value, arrays.digest(it.value), Saved([it])) for it in data.values()]
        self._changing: list[Saved] = []
        self._holder: Benchmark | None = None
        self._inspected: WeakSet[Benchmark] = WeakSet()

    def hand_to(self, instance: Benchmark) -> None:
        last, self._holder = self._holder, instance
        if last is not instance:
            # Checksums are slow, so only an instance's first turn is inspected.
            self.put_back(inspects=last is None or last not in self._inspected)
            self._inspected.update(filter(None, [last]))

    def put_back(self, inspects: bool = True) -> None:
        if inspects:
            known, self._steady = self._steady, []
            for value, digest, saved in known:
                if arrays.digest(value) == digest:
                    self._steady.append((value, digest, saved))
                else:
                    self._changing.append(saved)
        for saved in self._changing:
            saved.restore()


class Live(Benchmark):
    _shared: ClassVar[SharedInputs]

    def setup(self) -> None:
        self.take_inputs()
        vars(self).update({name: held.value for name, held in self._shared.named.items()})

    def take_inputs(self) -> None:
        self._shared.hand_to(self)

    def _opbench_rebind(self, name: str, value: object) -> None:
        """The callable reads the user's own variable, and not this instance's."""
        vars(self)[name] = value
        if rebind := self._shared.named[name].rebind:
            rebind(value)
