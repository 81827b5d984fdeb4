"""What torch.profiler sees in one call of a model."""

import gc
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch._C._profiler import _RecordFunctionFast as Span  # record_function costs 10 us a call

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
    # A finished profile is a cycle of references, so its megabytes of records stay until they are
    # collected, in the very blocks that the model's tensors last had. The next call's large outputs
    # would move to untouched pages, and whichever operator wrote them would pay for the faults.
    gc.collect()
    reset()
    profile: Any = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
    gc.disable()  # A collection would count towards whichever of our operators was running.
    try:
        with profile, context():
            run()
    finally:
        gc.enable()
    return _by_operator(profile.profiler.kineto_results.events())


def _by_operator(events: Any) -> Times:
    """From the raw events. Torch's own tree of them takes 0.2 ms for each, and a call has many."""
    spans = [
        (event.start_thread_id(), event.start_ns(), -event.duration_ns(), event.name())
        for event in events
        if not event.is_async() and event.duration_ns() > 0
    ]
    times: Times = defaultdict(lambda: [0, 0.0, 0.0])
    enclosing: list[tuple[int, int, str]] = []  # thread, end and name
    for thread, start, negative_ns, name in sorted(spans):
        while enclosing and enclosing[-1][:2] <= (thread, start):
            enclosing.pop()
        us, row = -negative_ns / 1000, times[name]
        row[1] += us
        if enclosing:
            times[enclosing[-1][2]][1] -= us
        # As in torch's table, an operator that only calls another form of itself counts once.
        if not enclosing or enclosing[-1][2] != name:
            row[0], row[2] = row[0] + 1, row[2] + us
        enclosing.append((thread, start - negative_ns, name))
    return {name: [calls, max(own, 0), total] for name, (calls, own, total) in times.items()}
