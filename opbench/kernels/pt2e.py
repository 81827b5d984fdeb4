"""Drop-in replacements for the observers of torchao's PT2E flow. Importing this imports torchao.

Each has the arguments and state of torchao's. What the kernels do not cover stays on its code.
"""

from ._drop_ins import HistogramDropIn, MinMaxDropIn, PerChannelDropIn
from ._runtime import needing_torchao

with needing_torchao(__name__):
    from torchao.quantization import pt2e

__all__ = ["HistogramObserver", "MinMaxObserver", "PerChannelMinMaxObserver"]


class HistogramObserver(HistogramDropIn, pt2e.HistogramObserver):  # type: ignore[misc]
    """Chooses the range with the least quantization error, which may leave out outliers."""


class MinMaxObserver(MinMaxDropIn, pt2e.MinMaxObserver):  # type: ignore[misc]
    """Chooses the range of all the finite values."""


class PerChannelMinMaxObserver(PerChannelDropIn, pt2e.PerChannelMinMaxObserver):  # type: ignore[misc]
    """Chooses the range of all the finite values, for each index along `ch_axis`."""
