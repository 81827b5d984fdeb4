"""Observers that keep the extremes of a batch."""

from functools import partial
from typing import Any

import torch

import opbench

from ._checks import assert_identical
from ._compiled import Formula, FormulaBenchmark
from ._inputs import Layout, Shape, floats
from ._onnx import Model
from ._variants import Call, from_torch, peer


@opbench.register
class MinMaxObserver(FormulaBenchmark):
    axis: int | None = None

    def setup(self, shape: Shape, layout: Layout = "contiguous") -> None:
        self.x = floats(list(shape), layout=layout)

    def with_kernels(self, kernels: Any) -> Call:
        return self._observing(getattr(kernels, type(self).__name__), self.given(self.x))

    def with_torch(self) -> Call:
        return self._observing(from_torch(f"torch.ao.quantization.{type(self).__name__}"), self.x)

    def _observing(self, make: Any, x: Any) -> Call:
        observer = make() if self.axis is None else make(ch_axis=self.axis)
        return opbench.Timed(
            partial(observer, x), result=lambda: (observer.min_val, observer.max_val)
        )

    def formula(self) -> Formula:
        others = [axis for axis in range(self.x.ndim) if axis != self.axis]
        return partial(lambda x: (x.amin(others), x.amax(others)), self.x), tuple

    @peer
    def onnxruntime(self) -> Call:
        model = Model(self.x)
        others = sorted(model.axis(axis) for axis in range(self.x.ndim) if axis != self.axis)
        for operator in ("ReduceMin", "ReduceMax"):
            model.add(operator, *model.inputs, model.constant(others, torch.int64), keepdims=0)
        return model.timed(lambda *extremes: extremes)

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        assert_identical(*([torch.as_tensor(end) for end in pair] for pair in (actual, expected)))

    def bytes_moved(self) -> tuple[int, int]:
        return self.x.nbytes, 0


@opbench.register
class PerChannelMinMaxObserver(MinMaxObserver):
    def setup(self, shape: Shape, layout: Layout = "contiguous", axis: int = 0) -> None:
        super().setup(shape, layout)
        self.axis = range(len(shape))[axis]
