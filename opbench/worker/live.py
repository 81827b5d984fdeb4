"""Benchmarks of inputs that exist already, and that `setup` therefore cannot make again.

All instances share those inputs. So whatever one has changed is put back when another takes over.
"""

import inspect
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, ClassVar
from weakref import WeakSet

from ..suite.benchmark import Benchmark
from . import arrays
from .adapting import Checking, attribute_for, class_with_variants
from .copying import Copier
from .holdings import Held, arrays_in_reach, data_in, digest_of, is_data, names_in, parts_of
from .ownership import accesses, lending
from .restoring import Saved

Function = Callable[..., object]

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
        for name in filter(scope.__contains__, names_in(function.__code__)):
            yield Held(name, scope[name], partial(scope.__setitem__, name))


class SharedInputs:
    def __init__(self, variables: Iterable[Held]) -> None:
        self.named: dict[str, Held] = {}
        for held in variables:
            if not isinstance(held.value, _CODE):
                self.named.setdefault(attribute_for(held.name), held)
        self._steady: list[tuple[Any, int | None, Saved]] = []
        self._changing: list[Saved] = []
        self._holder: Benchmark | None = None
        self._inspected: WeakSet[Benchmark] = WeakSet()

    def save(self, further: Iterable[Held] = ()) -> "SharedInputs":
        """`further` is data that is put back too, but that the checks do not take for an input."""
        data = {id(it.value): it for it in [*further, *data_in(self.named.values()).values()]}
        self._steady = [(it.value, digest_of(it.value), Saved([it])) for it in data.values()]
        return self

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
                if digest_of(value) == digest:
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


class Lent(Live):
    """Callables of the process that opbench runs in. A check alters only copies of their data."""

    _given: ClassVar[tuple[dict[str, Function], list[Any], dict[str, Any]]]
    # The copier is not kept, since a check would reach the originals through it.
    _copies: ClassVar[list[Any]] = []
    is_faithful: ClassVar[bool] = True

    def is_a_copy(self, value: Any) -> bool:
        """A view of a copy counts."""
        return any(arrays.overlap(value, made) for made in self._copies)

    def on_copies(self) -> "Lent":
        copier = Copier()
        functions, args, kwargs = copier.copy(self._given)
        facts = {"_copies": copier.copies, "is_faithful": copier.is_faithful}
        twin: Lent = _lent_class("copies", functions, args, kwargs, None, **facts)()
        twin.setup()
        return twin


@contextmanager
def lent_callables(
    name: str,
    functions: dict[str, Function],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    checking: Checking | None,
) -> Iterator[type[Lent]]:
    """Afterwards every array in reach has its values again, and every tensor its gradient."""
    benchmark = _lent_class(name, functions, list(args), dict(kwargs), checking)
    found = arrays_in_reach(
        benchmark._given, *(it.value for it in benchmark._shared.named.values())
    )
    gradients = [(it, it.grad) for it in found if arrays.is_tensor(it) and it.is_leaf]
    found += [gradient for _, gradient in gradients if is_data(gradient)]
    with ExitStack() as stack:
        stack.callback(_restore_gradients, gradients)
        shared = benchmark._shared.save(Held("", array) for array in found)
        stack.enter_context(lending(_shared_arrays_written_by(benchmark, found)))
        stack.callback(shared.put_back)
        yield benchmark


def _lent_class(
    name: str,
    functions: dict[str, Function],
    args: list[Any],
    kwargs: dict[str, Any],
    checking: Checking | None,
    **members: object,
) -> Any:
    arguments = Arguments(next(iter(functions.values())), args, kwargs)
    variables = (it for function in functions.values() for it in variables_of(function, True))
    members |= {"_shared": SharedInputs([*arguments.held, *variables])}
    members |= {"_given": (functions, args, kwargs)}
    makers = {label: lambda _, f=f: arguments.bound_to(f) for label, f in functions.items()}
    return class_with_variants(name, Lent, makers, checking, **members)


def _shared_arrays_written_by(benchmark: type[Lent], found: list[Any]) -> list[Any]:
    """Another process may change a shared array too, so the callables are tried on copies."""
    shared = {id(it) for it, own in zip(found, accesses(found), strict=True) if own == "shared"}
    if not shared:
        return []
    copier = Copier()
    functions, args, kwargs = copier.copy(benchmark._given)
    pairs = [(it, copy, arrays.digest(copy)) for it, copy in copier.arrays if id(it) in shared]
    written: dict[int, Any] = {}
    for function in functions.values():
        with suppress(Exception):  # The error is that variant's result, later.
            function(*args, **kwargs)
        written |= {id(it): it for it, copy, digest in pairs if arrays.digest(copy) != digest}
    return list(written.values())


def _restore_gradients(gradients: list[tuple[Any, Any]]) -> None:
    for tensor, gradient in gradients:
        if tensor.grad is not gradient:
            tensor.grad = gradient
