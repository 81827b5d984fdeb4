"""Regression thresholds, as people write them."""

import math

from .errors import InputError

COMPARE_THRESHOLD = "10%"
GATE_THRESHOLD = "5%"


def parse_threshold(given: str | float) -> float:
    """The fraction that `8%` or `0.08` stands for."""
    text = str(given).strip()
    is_percentage = text.endswith("%")
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"a threshold looks like 5% or 0.05, not {text!r}")
    if number >= 1 and not is_percentage:
        raise InputError(f"threshold {text} is ambiguous; write {text}% or {number * 100:g}%")
    return number / 100 if is_percentage else number
