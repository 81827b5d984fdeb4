"""Puts torch's and torchao's observers on our kernels.

The two libraries' observers have the same state and arithmetic, but each library recognizes only
its own. So each class here is mixed in ahead of theirs, and `super()` is their code, which does
whatever the kernels do not cover.
"""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._arguments import Array, Scheme
from ._observers import PerChannelMinMaxObserver
from ._runtime import native

_LEVELS = 256
_UNSIGNED = (torch.uint8, getattr(torch, "quint8", None))
_FLOATS = (torch.float32, torch.bfloat16, torch.float16)


class DropIn(torch.nn.Module):
    min_val: Tensor
    max_val: Tensor

    def __prepare_scriptable__(self) -> torch.nn.Module:
        """TorchScript cannot call our kernels, so it gets their observer with this state."""
        classes = type(self).__mro__
        theirs = copy.deepcopy(self)
        theirs.__class__ = classes[classes.index(DropIn) + 1]
        return theirs

    def _ends(self) -> tuple[Tensor, Tensor] | None:
        """`min_val` and `max_val`, if they are where the kernels can reach."""
        buffers: Any = self._buffers  # As attributes, each would cost a microsecond.
        lowest, highest = buffers["min_val"], buffers["max_val"]
        is_usual = lowest.is_cpu and lowest.dtype is highest.dtype is torch.float32
        return (lowest, highest) if is_usual else None


class MinMaxDropIn(DropIn):
    def forward(self, x_orig: Tensor) -> Tensor:
        if not _is_for_kernels(x_orig) or (ends := self._ends()) is None:
            return super().forward(x_orig)  # type: ignore[no-any-return]
        lowest, highest = ends[0].numpy(), ends[1].numpy()
        extremes = _extremes(lowest, highest)
        native.observe_range(x_orig, extremes)
        lowest[...], highest[...] = extremes
        return x_orig


class PerChannelDropIn(DropIn):
    ch_axis: int

    def forward(self, x_orig: Tensor) -> Tensor:
        if not (_is_for_kernels(x_orig) and x_orig.numel()) or (ends := self._ends()) is None:
            return super().forward(x_orig)  # type: ignore[no-any-return]
        batch = PerChannelMinMaxObserver(self.ch_axis)
        batch(x_orig)
        # Their code resizes these buffers, which torch forbids once NumPy has had a view of them.
        lowest, highest = ends
        lows, highs = torch.from_numpy(batch.min_val), torch.from_numpy(batch.max_val)
        if lowest.shape == lows.shape:
            lowest.clamp_max_(lows)
            highest.clamp_min_(highs)
        elif lowest.numel() == 0:
            lowest.resize_(lows.shape).copy_(lows)
            highest.resize_(highs.shape).copy_(highs)
        else:
            super().forward(x_orig)
        return x_orig


class HistogramDropIn(DropIn):
    bins: int
    dst_nbins: int
    dtype: torch.dtype
    has_customized_qrange: bool
    qscheme: torch.qscheme
    quant_min: int
    quant_max: int

    def forward(self, x_orig: Tensor) -> Tensor:
        if not _is_for_kernels(x_orig) or (state := self._state()) is None:
            return super().forward(x_orig)  # type: ignore[no-any-return]
        counts, lowest, highest = state
        extremes, wide_counts = _extremes(lowest, highest), counts.astype(np.float64)
        self._observe(x_orig, extremes, wide_counts)
        counts[:] = wide_counts
        lowest[...], highest[...] = extremes
        return x_orig

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        return self._searched() or super().calculate_qparams()  # type: ignore[misc]

    def _searched(self) -> tuple[Tensor, Tensor] | None:
        """Our search knows only 256 levels, a range that is not empty, and float32's epsilon."""
        state = self._state() if self.dst_nbins == _LEVELS else None
        if state is None or not state[1] < state[2]:
            return None
        counts, lowest, highest = state
        scheme = Scheme(self.quant_min, self.quant_max, self.qscheme == torch.per_tensor_symmetric)
        scale, zero_point = self._choose(_extremes(lowest, highest), counts.astype(float), scheme)
        if scale <= max(self._buffers["eps"].item(), 2**-23):  # type: ignore[union-attr]
            return None
        if scheme.symmetric:
            middle = (scheme.min + scheme.max) // 2 if self.has_customized_qrange else 128
            zero_point = middle if self.dtype in _UNSIGNED else 0
        return (
            torch.from_numpy(np.array([scale], np.float32)),
            torch.from_numpy(np.array([zero_point], np.int64 if scheme.symmetric else np.int32)),
        )

    def _observe(self, x: Tensor, extremes: Array, counts: Array) -> None:
        native.observe_histogram(x, extremes, counts)

    def _choose(self, extremes: Array, counts: Array, scheme: Scheme) -> tuple[float, int]:
        qparams: tuple[float, int] = native.histogram_qparams(extremes, counts, *scheme, False)
        return qparams

    def _state(self) -> tuple[Array, Array, Array] | None:
        """Views of the histogram and its two ends, if they are where the kernels can reach."""
        counts: Any = self._buffers["histogram"]
        is_usual = counts.is_cpu and counts.dtype is torch.float32 and counts.shape == (self.bins,)
        ends = self._ends() if is_usual else None
        if ends is None or not ends[0].numel() == ends[1].numel() == 1:
            return None
        return counts.numpy(), ends[0].numpy(), ends[1].numpy()

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        super()._load_from_state_dict(*arguments, **keywords)
        # They keep the dict's own tensors, so observing would change the observer they came from.
        self.min_val, self.max_val = self.min_val.detach().clone(), self.max_val.detach().clone()


def _is_for_kernels(x: Tensor) -> bool:
    """A compiler must see their code, since it cannot trace ours."""
    return (
        type(x) in (Tensor, torch.nn.Parameter)
        and x.dtype in _FLOATS
        and x.is_cpu
        and x.layout is torch.strided
        and not torch.compiler.is_compiling()
    )


def _extremes(lowest: Array, highest: Array) -> Array:
    return np.array([lowest.item(), highest.item()], np.float32)
