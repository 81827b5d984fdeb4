"""Makes a benchmark class for code that came without one: callables, statements or a test."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..suite.benchmark import Benchmark, variant
from ..suite.case import GivenTolerance

_RESERVED = ("setup", "check", "bytes_moved", "flops", "take_inputs", "is_faithful")


class Checking(NamedTuple):
    """How outputs are checked: against the first variant's, and in a gate against base's."""

    tolerance: GivenTolerance | None
    remedy: str  # How the user of a wrong variant can loosen the check.
    trusts_the_first: bool = True


def class_with_variants(
    name: str,
    base: type[Benchmark],
    makers: Mapping[str, Callable[[Any], object]],
    checking: Checking | None = None,
    **members: object,
) -> type[Benchmark]:
    """Each maker takes an instance, and returns the callable to time."""
    for index, (label, maker) in enumerate(makers.items()):
        members[f"_variant_{index}"] = variant(name=label)(lambda self, make=maker: make(self))
    is_first_trusted = checking and checking.trusts_the_first
    members["_opbench_reference"] = next(iter(makers)) if is_first_trusted else None
    if checking:
        members |= {"_opbench_remedy": checking.remedy, "_opbench_tolerance": checking.tolerance}
    return type(name, (base,), members)


def attribute_for(variable: str) -> str:
    """A user's variable must not hide a method of the benchmark that holds it."""
    return f"{variable}_" if variable in _RESERVED else variable
