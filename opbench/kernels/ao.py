"""Drop-in replacements for `torch.ao.quantization`'s classes. Importing this imports torch."""

import copy
from typing import Any

import numpy as np
import torch
from torch.ao import quantization

from ._arguments import Array, Scheme
from ._runtime import native

__all__ = ["HistogramObserver"]

_LEVELS = 256
_UNSIGNED = (torch.uint8, getattr(torch, "quint8", None))


class HistogramObserver(quantization.HistogramObserver):
    """Torch's observer, with its arguments and state, on our kernels.

    What they do not cover stays on torch's code: other devices, float64, and dtypes that do not
    have 256 levels.
    """

    def forward(self, x_orig: torch.Tensor) -> torch.Tensor:
        x = x_orig.float() if x_orig.dtype in (torch.float16, torch.bfloat16) else x_orig
        is_plain = type(x) in (torch.Tensor, torch.nn.Parameter) and x.layout is torch.strided
        state = self._state() if is_plain and x.dtype is torch.float32 and x.is_cpu else None
        if state is None:
            return super().forward(x_orig)
        counts, lowest, highest = state
        extremes, wide_counts = _extremes(lowest, highest), counts.astype(np.float64)
        self._observe(x, extremes, wide_counts)
        counts[:] = wide_counts
        lowest[...], highest[...] = extremes
        return x_orig

    def calculate_qparams(self) -> tuple[torch.Tensor, torch.Tensor]:  # type: ignore[override]
        state = self._state() if self.dst_nbins == _LEVELS else None
        if state is None or not state[1] < state[2]:  # it warns of an empty observer
            return super().calculate_qparams()  # type: ignore[no-any-return]
        counts, lowest, highest = state
        scheme = Scheme(self.quant_min, self.quant_max, self.qscheme == torch.per_tensor_symmetric)
        scale, zero_point = self._choose(_extremes(lowest, highest), counts.astype(float), scheme)
        if scale <= max(self._buffers["eps"].item(), 2**-23):  # type: ignore[union-attr]
            return super().calculate_qparams()  # type: ignore[no-any-return]
        if scheme.symmetric:
            middle = (scheme.min + scheme.max) // 2 if self.has_customized_qrange else 128
            zero_point = middle if self.dtype in _UNSIGNED else 0
        return (
            torch.from_numpy(np.array([scale], np.float32)),
            torch.from_numpy(np.array([zero_point], np.int64 if scheme.symmetric else np.int32)),
        )

    def __prepare_scriptable__(self) -> quantization.HistogramObserver:
        """TorchScript cannot call our kernels, so it gets torch's observer with this state."""
        theirs: quantization.HistogramObserver = copy.deepcopy(self)
        theirs.__class__ = quantization.HistogramObserver
        return theirs

    def _observe(self, x: torch.Tensor, extremes: Array, counts: Array) -> None:
        native.observe_histogram(x, extremes, counts)

    def _choose(self, extremes: Array, counts: Array, scheme: Scheme) -> tuple[float, int]:
        qparams: tuple[float, int] = native.histogram_qparams(extremes, counts, *scheme, False)
        return qparams

    def _state(self) -> tuple[Array, Array, Array] | None:
        """Views of the histogram and its two ends, if they are where the kernels can reach."""
        buffers: Any = self._buffers  # as attributes, each would cost a microsecond
        counts, lowest, highest = buffers["histogram"], buffers["min_val"], buffers["max_val"]
        is_usual = counts.is_cpu and counts.dtype is lowest.dtype is highest.dtype is torch.float32
        if not (
            is_usual and counts.shape == (self.bins,) and lowest.numel() == highest.numel() == 1
        ):
            return None
        return counts.numpy(), lowest.numpy(), highest.numpy()

    def _load_from_state_dict(self, *arguments: Any, **keywords: Any) -> None:
        super()._load_from_state_dict(*arguments, **keywords)  # type: ignore[no-untyped-call]
        # Torch keeps the dict's own tensors, so observing would change the observer they came from.
        self.min_val, self.max_val = self.min_val.detach().clone(), self.max_val.detach().clone()


def _extremes(lowest: Array, highest: Array) -> Array:
    return np.array([lowest.item(), highest.item()], np.float32)
