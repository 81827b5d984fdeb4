"""The histogram observer: watching batches, and choosing a range from what it saw."""

import copy
from functools import partial
from typing import Any, Literal

import torch

import opbench

from ._checks import assert_identical, is_peer
from ._inputs import ByteType, Device, Distribution, TensorScheme, floats, require_cpu
from ._variants import Call, KernelBenchmark, built_kernels, from_torch, import_kernels

APPROXIMATION_ALLOWED = 1.10


def torch_observer(dtype: str, qscheme: str, bins: int) -> Any:
    make = from_torch("torch.ao.quantization.HistogramObserver")
    return make(bins=bins, dtype=from_torch(dtype), qscheme=from_torch(qscheme))


@opbench.register
class HistogramObserverCalculateQparams(KernelBenchmark):
    """Every call searches the same histogram from the start."""

    def setup(
        self,
        C: int,
        M: int,
        N: int,
        dtype: ByteType = "torch.quint8",
        device: Device = "cpu",
        qscheme: TensorScheme = "torch.per_tensor_affine",
        distribution: Distribution = "uniform",
        bins: int = 2048,
    ) -> None:
        require_cpu(device)
        self.x = floats([C, M, N], distribution)
        self.options: dict[str, Any] = {"dtype": dtype, "qscheme": qscheme, "bins": bins}

    def with_kernels(self, kernels: Any) -> Call:
        return _searching(kernels.HistogramObserver(**self.options), self.x)

    def with_torch(self) -> Call:
        return _searching(torch_observer(**self.options), self.x)

    @opbench.variant(default=False)
    def approximate(self) -> Call:
        return _searching(
            built_kernels().HistogramObserver(**self.options, approximate=True), self.x
        )

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        if variant != "approximate":
            return assert_identical((float(actual[0]), int(actual[1])), expected)
        ratio = self._error_on_data(*actual) / self._error_on_data(*expected)
        if not ratio <= APPROXIMATION_ALLOWED:
            raise AssertionError(
                f"its squared error on the data is {ratio:.2f}x the exact search's"
            )

    def _error_on_data(self, scale: float, zero_point: int) -> float:
        reference, x = import_kernels().reference, self.x.numpy()
        q = reference.quantize_per_tensor(x, scale, zero_point, self.options["dtype"])
        return float(((reference.dequantize(q) - x) ** 2).mean(dtype=float))


def _searching(observer: Any, x: torch.Tensor) -> Call:
    observer(x)
    search: Call = observer.calculate_qparams
    return search


@opbench.register
class HistogramObserver(KernelBenchmark):
    """Observes a batch. With a growing range, every call also re-bins the earlier counts."""

    def setup(
        self,
        C: int,
        M: int,
        N: int,
        range: Literal["steady", "growing"] = "steady",
        dtype: ByteType = "torch.quint8",
        device: Device = "cpu",
        qscheme: TensorScheme = "torch.per_tensor_affine",
        distribution: Distribution = "normal",
        bins: int = 2048,
    ) -> None:
        require_cpu(device)
        self.x = floats([C, M, N], distribution)
        self.grows = range == "growing"
        self.options: dict[str, Any] = {"dtype": dtype, "qscheme": qscheme, "bins": bins}

    def with_kernels(self, kernels: Any) -> Call:
        return self._observing(kernels.HistogramObserver(**self.options), self.given(self.x))

    def with_torch(self) -> Call:
        return self._observing(torch_observer(**self.options), self.x)

    def _observing(self, observer: Any, x: Any) -> Call:
        observer(x * 0.7 if self.grows else x)
        earlier = copy.deepcopy(vars(observer))

        def go_back() -> None:
            vars(observer).update(copy.deepcopy(earlier))

        def state() -> tuple[float, float, torch.Tensor]:
            counts = torch.as_tensor(observer.histogram, dtype=torch.float64)
            return float(observer.min_val), float(observer.max_val), counts

        return opbench.Timed(
            partial(observer, x), reset=go_back if self.grows else None, result=state
        )

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        if not (is_peer(variant) and self.grows):
            return assert_identical(actual, expected)
        # Torch re-bins in float32, which may move a sixteenth of an old bin to its neighbour.
        assert_identical(actual[:2], expected[:2])
        sixteenth = float(expected[2].max()) / 16
        torch.testing.assert_close(
            actual[2].cumsum(0), expected[2].cumsum(0), rtol=1e-6, atol=sixteenth
        )

    def bytes_moved(self) -> tuple[int, int]:
        return self.x.nbytes, 0
