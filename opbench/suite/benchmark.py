"""What a benchmark's author writes against."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, overload

REFERENCE = "reference"

Method = TypeVar("Method", bound=Callable[..., Any])


class Benchmark:
    """One operator. `setup` makes its inputs, and each variant returns a callable to time.

    A subclass may define `check(self, variant, actual, expected)`, which raises AssertionError
    for a wrong output, `bytes_moved(self)` and `flops(self)`.
    """

    def setup(self, *args: Any, **kwargs: Any) -> None:
        """Makes the inputs. Config values are converted by this method's annotations."""


class Skip(Exception):
    """Raise from `setup` or a variant that cannot run here, with the reason."""


@dataclass(frozen=True)
class Timed:
    """What a variant returns when a bare callable is not enough.

    `context()` is entered around each sample and `reset()` runs before each call, both untimed.
    `result()` gives the output to check, when the return value of `call()` is not it.
    """

    call: Callable[[], object]
    context: Callable[[], AbstractContextManager[Any]] | None = None
    reset: Callable[[], object] | None = None
    result: Callable[[], object] | None = None


class Variant(NamedTuple):
    method: str
    default: bool


@overload
def variant(method: Method, /) -> Method: ...
@overload
def variant(*, name: str | None = None, default: bool = True) -> Callable[[Method], Method]: ...
def variant(method: Any = None, /, *, name: str | None = None, default: bool = True) -> Any:
    """Marks a method as a variant. With `default=False` it runs only when asked for by name."""

    def mark(function: Any) -> Any:
        if not callable(function):
            raise TypeError(f"to name a variant, write @opbench.variant(name={function!r})")
        function._opbench_variant = (name or function.__name__, default)
        return function

    return mark if method is None else mark(method)


def variants_of(benchmark: type) -> dict[str, Variant]:
    """They are in the order of definition. A subclass may replace one, or remove it with None."""
    found = {}
    for owner in reversed(benchmark.__mro__):
        own_names = set()
        for attribute, value in vars(owner).items():
            if not hasattr(value, "_opbench_variant"):
                continue
            name, default = value._opbench_variant
            if name in own_names:
                raise TypeError(f"{owner.__name__} has two variants named {name!r}")
            own_names.add(name)
            found[name] = Variant(attribute, default)
    return {name: each for name, each in found.items() if getattr(benchmark, each.method)}
