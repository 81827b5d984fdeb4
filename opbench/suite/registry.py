"""The benchmark classes that this process has imported."""

from typing import TypeVar

from .benchmark import Benchmark, variants_of

Class = TypeVar("Class", bound=type[Benchmark])

registered: list[type[Benchmark]] = []


def register(benchmark: Class) -> Class:
    """Makes a class available as an operator of the same name."""
    if not (isinstance(benchmark, type) and issubclass(benchmark, Benchmark)):
        raise TypeError(f"@opbench.register takes an opbench.Benchmark class, not {benchmark!r}")
    if not variants_of(benchmark):
        raise TypeError(f"{benchmark.__name__} has no method marked @opbench.variant")
    registered.append(benchmark)
    return benchmark
