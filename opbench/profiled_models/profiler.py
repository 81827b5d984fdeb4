"""What torch's profiler sees in one call of a model."""

import gc
from collections.abc import Callable
from typing import Any

from torch._C._profiler import _RecordFunctionFast as Span  # record_function costs 10 us a call

from ..worker.profiler import profiling, self_times
from .implementations import Implementation

Times = dict[str, list[float]]  # by operator: calls, self time and total time


def labelled(implementation: Implementation, variant: str) -> Implementation:
    """The profiler knows only torch's operators. Each label covers the conversions too."""

    def spanned(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        label = f"{'opbench' if variant == 'optimized' else variant}::{name.rstrip('_')}"

        def call(*arguments: Any) -> Any:
            with Span(label):
                return function(*arguments)

        return call

    base: Any = implementation.observer
    methods = {
        "forward": spanned("observe", base.forward),
        "calculate_qparams": spanned("calculate_qparams", base.calculate_qparams),
    }
    operators = {name: spanned(name, each) for name, each in implementation.operators.items()}
    return Implementation(operators, type(base.__name__, (base,), methods))


def profile_call(run: Callable[[], Any], reset: Callable[[], Any], context: Any) -> Times:
    gc.collect()
    reset()
    threads: list[Any] = []
    gc.disable()  # A collection would count towards whichever of our operators was running.
    try:
        with profiling(threads), context():
            run()
    finally:
        gc.enable()
    found = self_times(threads).items()
    return {name: [it["calls"], max(it["self_us"], 0), it["total_us"]] for name, it in found}
