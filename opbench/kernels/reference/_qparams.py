"""From a range to a scale and zero point."""

from typing import Any

import numpy as np

from .._arguments import Scheme

SMALLEST_SCALE = np.float32(2**-23)


def qparams_for(lo: Any, hi: Any, scheme: Scheme) -> tuple[float, int] | None:
    """Computes in the precision of `lo` and `hi`, and gives None if that overflows."""
    with np.errstate(all="ignore"):
        if not np.isfinite(hi - lo):
            return None
        real = type(lo)  # NumPy 1 would widen a float32 that meets a Python number.
        lo, hi = np.minimum(lo, real(0)), np.maximum(hi, real(0))
        steps = real(scheme.max - scheme.min)
        exact = max(-lo, hi) / (steps / real(2)) if scheme.symmetric else (hi - lo) / steps
        scale = max(np.float32(exact), SMALLEST_SCALE)
        if scheme.symmetric:
            return float(scale), 128 if scheme.min == 0 else 0
        return float(scale), int(np.clip(scheme.min - np.rint(lo / scale), scheme.min, scheme.max))
