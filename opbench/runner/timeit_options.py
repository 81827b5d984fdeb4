"""What `opbench.timeit` and `opbench timeit` share: names for the variants, and the check."""

import math
from collections.abc import Iterable
from numbers import Real

from ..errors import InputError
from ..suite.case import GivenTolerance

OPERATOR = "timeit"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Timing the same thing twice shows the noise, so a repeated name gets a number."""
    found: dict[str, None] = {}
    for name in names:
        label, count = name, 1
        while label in found:
            label = f"{name} ({(count := count + 1)})"
        found[label] = None
    return list(found)


def given_tolerance(rtol: float | None, atol: float | None) -> GivenTolerance | None:
    for name, value in (("rtol", rtol), ("atol", atol)):
        if value is not None and not (isinstance(value, Real) and 0 <= value < math.inf):
            raise InputError(f"{name} must be a number that is not negative, not {value!r}")
    if rtol is None and atol is None:
        return None
    return {"rtol": float(rtol or 0), "atol": float(atol or 0)}
