"""A model with its inputs, and the parts of it that can be timed by themselves."""

import functools
import math
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn

from ..model_parts import CHOOSING, HARDSWISH
from ..worker.restoring import Checkpoint
from ..worker.sources.model_files import builder_in, with_arguments
from . import BUNDLED_MODELS, CALIBRATION, MOBILE_NETWORK
from .calls import is_worth_swapping
from .implementations import Implementation
from .seen_calls import record
from .swapping import Swapped, as_class, fused_hardswish, observers_in, swapping_methods
from .torch_quantization import current_engine, require_quantization, supported_engines, use_engine

warnings.filterwarnings("ignore", r"(?s).*(quantiz|reduce_range).*deprecated")

OBSERVING = "observe"

Step = Callable[[], Any]
_ENGINE_TRIALS = 8


class Workload:
    def __init__(self, model: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.model, self.engine = model, current_engine()
        self.run: Step = partial(model, *args, **kwargs)
        self.observers = observers_in(model)
        self._states = [(x, x.clone()) for each in self.observers.values() for x in each.buffers()]
        self._inputs = Checkpoint([args, kwargs])
        with torch.no_grad():
            self.recording = record(model, self.run)
        self._inputs.narrow()
        self.reset()

    def reset(self) -> None:
        """Every call starts with the same inputs, and with observers that have seen as little."""
        for state, values in self._states:
            state.data = values.clone()
        self._inputs.restore()

    @contextmanager
    def on(self, implementation: Implementation) -> Iterator[None]:
        """Calls are intercepted only if the model makes a replaceable one outside the sites."""
        operators, recording = implementation.operators, self.recording
        replaced = [
            recording.sites.get(index)
            for index, call in enumerate(recording.calls)
            if call.replacement
            and call.replacement[0] in operators
            and is_worth_swapping(call.replacement)
        ]
        with (
            torch.no_grad(),
            as_class(self.observers.values(), implementation.observer),
            swapping_methods(
                {site for site, _ in filter(None, replaced)}, recording.fusable, operators
            ),
            nullcontext() if all(replaced) else Swapped(operators),
        ):
            yield

    def steps(self, implementation: Implementation) -> list[tuple[str, Step]]:
        """The replaceable calls, in order and by part, to be made inside `on`."""
        calls, chains = self.recording.calls, self.recording.chains
        inside_chains = {start + offset for start in chains for offset in (1, 2, 3)}
        steps: list[tuple[str, Step]] = []
        for index, call in enumerate(calls):
            if index in chains:
                steps.append((HARDSWISH, self._chain(index, implementation)))
            elif call.replacement and index not in inside_chains:
                steps.append(self._step(index))
        # Looked up at each call, since `on` changes the observers' class.
        steps += [(OBSERVING, partial(observer, x)) for observer, x in self.recording.observed]
        return steps + [(CHOOSING, partial(_choose, each)) for each in self.recording.choosing]

    def further_steps(self) -> list[tuple[str, Step]]:
        """Worth timing, but no part of the sum: the calls inside the chains, one by one, and the
        search that `convert` will make if the model itself makes none."""
        recording = self.recording
        steps = [
            self._step(start + offset) for start in sorted(recording.chains) for offset in range(4)
        ]
        unasked = (
            {} if recording.choosing else dict.fromkeys(each for each, _ in recording.observed)
        )
        return steps + [(CHOOSING, partial(_choose, observer)) for observer in unasked]

    def _step(self, index: int) -> tuple[str, Step]:
        """It makes a replaceable call as the model did, so it is swapped in the same way."""
        function, args, kwargs, _, replacement = self.recording.calls[index]
        assert replacement
        if index in self.recording.sites:
            site, args = self.recording.sites[index]
            function, kwargs = site.call, {}
        return replacement[0].rstrip("_"), partial(function, *args, **kwargs)

    def _chain(self, start: int, implementation: Implementation) -> Step:
        """Each call takes the last one's output, which is still in the cache, as in the model."""
        shift, clamp, multiply, _ = (
            call.replacement for call in self.recording.calls[start : start + 4]
        )
        assert shift and clamp and multiply
        x, (scale, zero_point), in_place = shift[1][0], multiply[1][2:], clamp[0] == "relu6_"
        ops = torch.ops.quantized
        add_scalar, relu6, mul, mul_scalar = ops.add_scalar, ops.relu6, ops.mul, ops.mul_scalar

        def unfused(x: torch.Tensor) -> Any:
            gate = relu6(add_scalar(x, 3.0), in_place)
            return mul_scalar(mul(x, gate, scale, zero_point), 1 / 6)

        kernel = implementation.operators.get(HARDSWISH)
        return partial(
            fused_hardswish(kernel, (scale, zero_point), unfused) if kernel else unfused, x
        )


@functools.cache
def workload_of(
    model: str, engine: str | None, weights: str | None, images: str | None
) -> Workload:
    """Built once in a process: the variants share it, and each swaps only while it runs."""
    if engine:
        use_engine(engine)
    made = _builder(model)(weights, images) if model == CALIBRATION else _builder(model)()
    return Workload(*with_arguments(made))


@torch.no_grad()
def time_on_each_engine(model: str) -> dict[str, float]:
    """The best of some calls, taken in turns, in microseconds."""
    build, built, best = _builder(model), {}, {}
    for engine in sorted(set(supported_engines()) - {"none"}):
        use_engine(engine)
        built[engine], best[engine] = build(), math.inf  # its weights are packed for it
    for _ in range(_ENGINE_TRIALS):
        for engine, (module, inputs) in built.items():
            use_engine(engine)
            for _ in range(2):  # the first refills the caches
                start = time.perf_counter()
                module(*inputs)
                best[engine] = min(best[engine], round((time.perf_counter() - start) * 1e6))
    return best


def _choose(observer: Any) -> Any:
    return observer.calculate_qparams()


def _builder(model: str) -> Callable[..., Any]:
    if model in BUNDLED_MODELS:
        require_quantization()
    if model == MOBILE_NETWORK:
        from .efficientnet import efficientnet_b1

        return efficientnet_b1
    if model == CALIBRATION:
        from .resnet import resnet18_calibration

        return resnet18_calibration
    file, _, name = model.rpartition(":")
    return builder_in(file, name)
