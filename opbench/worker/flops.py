"""The arithmetic that a benchmark declares."""

import inspect
import math
from numbers import Real

from ..suite.benchmark import Benchmark


def flops_of(instance: Benchmark) -> int | None:
    """A class may use the name for something else, so only a method without arguments counts."""
    method = getattr(instance, "flops", None)
    if not inspect.ismethod(method) or inspect.signature(method).parameters:
        return None
    if (count := method()) is None:
        return None
    if not (isinstance(count, Real) and 0 <= float(count) < math.inf):
        raise ValueError(f"flops() must return a count of operations, not {count!r}")
    return round(float(count))
