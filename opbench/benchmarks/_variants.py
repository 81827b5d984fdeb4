"""The variants that every kernel benchmark has."""

import importlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import opbench

warnings.filterwarnings("ignore", r"(?s).*(quantiz|reduce_range).*deprecated")
warnings.filterwarnings("ignore", "Failed to initialize NumPy")

Call = Callable[[], object] | opbench.Timed

peer = opbench.variant(default=False)  # another library, which may not be installed


def from_torch(path: str) -> Any:
    """Part of torch, whose quantization is deprecated and may go in any release."""
    found: Any = importlib.import_module("torch")
    try:
        for name in path.split(".")[1:]:
            found = getattr(found, name)
    except (AttributeError, ImportError):
        raise opbench.Skip(f"this torch has no {path}") from None
    return found


def as_timed(call: Call) -> opbench.Timed:
    return call if isinstance(call, opbench.Timed) else opbench.Timed(call)


class KernelBenchmark(opbench.Benchmark, ABC):
    is_on_tensors = False  # Otherwise the kernels get NumPy arrays.

    def given(self, x: Any) -> Any:
        """A plain tensor, as this variant passes it to the kernels."""
        return x if self.is_on_tensors else x.numpy()

    @abstractmethod
    def with_kernels(self, kernels: Any) -> Call:
        """The call, given `opbench.kernels` or its `reference`."""

    @abstractmethod
    def with_torch(self) -> Call:
        """The same work through torch."""

    @opbench.variant
    def reference(self) -> Call:
        return self.with_kernels(import_kernels().reference)

    @opbench.variant
    def optimized(self) -> Call:
        return self.with_kernels(built_kernels())

    @opbench.variant(name="torch")
    def torch_default(self) -> Call:
        return self.with_torch()

    @opbench.variant(default=False)
    def scalar(self) -> Call:
        return self._forced_to("scalar")

    @opbench.variant(default=False)
    def avx2(self) -> Call:
        return self._forced_to("avx2")

    @opbench.variant(default=False)
    def avx512(self) -> Call:
        return self._forced_to("avx512")

    @opbench.variant(default=False)
    def neon(self) -> Call:
        return self._forced_to("neon")

    @opbench.variant(default=False)
    def tensors(self) -> Call:
        """`optimized` on torch's tensors, which is what most callers have."""
        self.is_on_tensors = True
        return self.optimized()

    @opbench.variant(default=False)
    def tensors_avx2(self) -> Call:
        self.is_on_tensors = True
        return self.avx2()

    @opbench.variant(default=False)
    def one_thread(self) -> Call:
        """To see, within one run, what `--threads` gains."""
        return replace(as_timed(self.optimized()), context=_one_thread)

    def _forced_to(self, isa: str) -> Call:
        if isa not in built_kernels().supported_isas():
            raise opbench.Skip(f"this CPU has no {isa}")
        return replace(as_timed(self.optimized()), context=partial(import_kernels().use_isa, isa))


def import_kernels() -> Any:
    try:
        return importlib.import_module("opbench.kernels")
    except ModuleNotFoundError as error:
        if error.name != "numpy":
            raise
        raise opbench.Skip("the kernels need NumPy") from None


@contextmanager
def _one_thread() -> Iterator[None]:
    import_kernels().set_num_threads(1)
    yield  # the worker sets the run's count again before each sample


def built_kernels() -> Any:
    try:
        import_kernels().supported_isas()
    except ImportError as error:
        raise opbench.Skip(str(error)) from None
    return import_kernels()
