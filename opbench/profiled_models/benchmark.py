"""A workload as a Benchmark, so that the usual sampler times it and the usual check judges it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from ..model_parts import ALONE, CHOOSING, FUSED, HARDSWISH, REPLACED, WHOLE_MODEL
from ..suite.benchmark import Benchmark, Timed, variant
from ..suite.registry import register
from ..worker.calling import call_once
from ..worker.checks.outputs import Incomparable, repeats, snapshot
from . import Outline, accuracy, profiler, shapes
from .implementations import implementation_of
from .workload import OBSERVING, Step, Workload, time_on_each_engine, workload_of


@register
class Model(Benchmark):
    def setup(self, part: str = WHOLE_MODEL, **source: Any) -> None:
        self._part, self._source = part, source

    @property
    def _workload(self) -> Workload:
        return workload_of(**self._source)

    @variant
    def reference(self) -> Timed:
        return self._timed("reference")

    @variant(name="torch")
    def unmodified(self) -> Timed:
        return self._timed("torch")

    @variant
    def optimized(self) -> Timed:
        return self._timed("optimized")

    @variant
    def dequantizing(self) -> Timed:
        return self._timed("dequantizing")

    def check(self, variant: str, actual: Any, expected: Any) -> None:
        if variant not in ("reference", "optimized"):
            raise Incomparable("it rounds differently from the reference")
        actual, expected = accuracy.plain_tensors(actual), accuracy.plain_tensors(expected)
        if not expected:
            raise Incomparable("the model's output holds no tensor")
        try:
            torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
        except AssertionError:
            # Twice, since a model that counts its calls may be back where it began after one.
            again = (
                accuracy.plain_tensors(self._output_of("reference", self._part)) for _ in range(2)
            )
            if not all(repeats(each, expected) for each in again):
                raise Incomparable("the model does not repeat itself") from None
            raise

    # The controller consults these.

    def engines(self) -> dict[str, float]:
        return time_on_each_engine(self._source["model"])

    def outline(self) -> Outline:
        workload = self._workload
        suite, unmatched = shapes.suite_of(workload.recording)
        steps = workload.steps(implementation_of("torch"))
        calls = Counter(part for part, _ in workload.further_steps() + steps)
        if HARDSWISH in calls:
            calls.update(part + ALONE for part, _ in steps if part in FUSED)
        return {
            "engine": workload.engine,
            "calls": {REPLACED: len(steps), **calls} if steps else {},
            "suite": suite,
            "unmatched": unmatched,
        }

    def profile(self, variant: str) -> profiler.Times:
        implementation = profiler.labelled(implementation_of(variant), variant)
        workload = self._workload
        return profiler.profile_call(
            workload.run, workload.reset, partial(workload.on, implementation)
        )

    def difference(self, variant: str) -> dict[str, float | None]:
        return accuracy.difference(
            *(self._output_of(each, WHOLE_MODEL) for each in (variant, "torch"))
        )

    def layers(self) -> list[dict[str, Any]]:
        return accuracy.layers(self._workload)

    def _output_of(self, variant: str, part: str) -> Any:
        timed = self._timed(variant, part)
        torch.manual_seed(0)
        return snapshot(call_once(timed))

    def _timed(self, variant: str, part: str | None = None) -> Timed:
        workload, implementation = self._workload, implementation_of(variant)
        part, context = part or self._part, partial(workload.on, implementation)
        if part == WHOLE_MODEL:
            return Timed(workload.run, context, workload.reset)
        named = workload.steps(implementation)
        # The sum has each chain once, as a whole. An operator's own row has all its calls.
        steps = [step for name, step in named if part in (name, name + ALONE, REPLACED)]
        steps += [step for name, step in workload.further_steps() if part == name]

        def start_again() -> None:
            workload.reset()
            _take([step for name, step in named if name == OBSERVING and part == CHOOSING])

        def outputs() -> list[Any]:
            start_again()
            found = [step() for step in steps]
            states = [list(each.buffers()) for each in workload.observers.values()]
            return states if part == OBSERVING else found + states

        if part == CHOOSING:
            # Choosing changes nothing, so the observers are filled once for each sample.
            return Timed(
                partial(_take, steps), partial(_after, context, start_again), None, outputs
            )
        return Timed(
            partial(_take, steps), context, start_again if workload.observers else None, outputs
        )


def _take(steps: list[Step]) -> None:
    """Drops each output at once, as a model would."""
    for step in steps:
        step()


@contextmanager
def _after(context: Any, prepare: Step) -> Iterator[None]:
    with context():
        prepare()
        yield
