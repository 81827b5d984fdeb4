"""Drop-in replacements for `torch.ao.quantization`'s classes. Importing this imports torch."""

import sys
from functools import partial
from typing import Any

from torch.ao import quantization
from torch.ao.quantization.observer import _PartialWrapper

from ._drop_ins import HistogramDropIn

__all__ = ["HistogramObserver"]


class HistogramObserver(HistogramDropIn, quantization.HistogramObserver):  # type: ignore[misc]
    """Torch's observer, with its arguments and state, on our kernels.

    What they do not cover stays on torch's code: other devices, float64, and dtypes that do not
    have 256 levels.
    """

    @classmethod
    def with_args(cls, **keywords: Any) -> "_Factory":
        _refuse_torchao()
        return _Factory(partial(cls, **keywords))  # type: ignore[no-untyped-call]


class _Factory(_PartialWrapper):
    """What `with_args` returns. Torchao reads its name, and then calls its `with_args`."""

    __name__ = "HistogramObserver"

    def with_args(self, **keywords: Any) -> "_Factory":
        _refuse_torchao()
        return _Factory(partial(self, **keywords))  # type: ignore[no-untyped-call]


def _refuse_torchao() -> None:
    """Torchao's `prepare_pt2e` makes each observer through `with_args`.

    Only the caller tells that flow from torch's own PT2E flow, which passes the same arguments.
    """
    if sys._getframe(2).f_globals.get("__name__", "").startswith("torchao."):
        raise TypeError(
            "torchao does not recognize opbench.kernels.ao.HistogramObserver, and would leave "
            "the model unquantized; use opbench.kernels.pt2e.HistogramObserver"
        )
