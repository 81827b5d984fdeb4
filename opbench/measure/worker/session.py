"""A worker's state. Each public method is a request of the protocol."""

import gc
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ...suite.annotations import arguments_for
from ...suite.benchmark import LIMIT, REFERENCE, Benchmark, Timed, variants_of
from ...suite.sources import BUNDLED
from . import facts, hygiene, memory
from .loading import describe, load_source
from .outputs import Incomparable, assert_matches, snapshot
from .timing import Timer


class Session:
    def __init__(self, threads: int, sweep_bytes: int, side: dict[str, Any]) -> None:
        self._threads, self._sweep_bytes, self._side = threads, sweep_bytes, side
        self._classes: dict[str, type[Benchmark]] = {}
        self._timers: dict[int, Timer] = {}
        self._expected: Any = None
        self._to_check: tuple[Any, str, Any] = (None, "", None)

    def load(self, source: str) -> dict[str, Any]:
        gc.disable()  # importing torch is a fifth quicker without it
        try:
            classes = load_source(source)
        finally:
            gc.enable()
        self._classes.update((each.__name__, each) for each in classes)
        gc.freeze()  # what imports made never needs collecting, and scanning it is slow
        return {"operators": [describe(each) for each in classes], "configs": _configs_of(source)}

    def provenance(self) -> dict[str, Any]:
        return {
            "versions": facts.versions(),
            "imported_from": facts.imported_from(self._side),
            "leak": facts.leaked_module(self._side),
        }

    def expect(self, operator: str, params: dict[str, Any]) -> None:
        """Runs the reference on an instance of its own, and keeps its output."""
        self._expected = None
        timed = _timed(self._instance(operator, params), REFERENCE)
        self._expected = snapshot(self._first_call(timed, REFERENCE)[0])

    def prepare(
        self, job: int, operator: str, params: dict[str, Any], variant: str, to_check: bool
    ) -> dict[str, Any]:
        instance = self._instance(operator, params)
        inputs = facts.inputs_of(instance)
        timed = _timed(instance, variant)
        output, ran = self._first_call(timed, variant)
        hygiene.unseed_everything()
        if self._sweep_bytes:
            timed = memory.with_cold_caches(timed, self._sweep_bytes)
        is_again, self._timers[job] = job in self._timers, Timer(timed)
        if is_again:  # only now, so that the new arrays could not take the old ones' place
            hygiene.return_memory()
        if to_check:
            self._to_check = (instance, variant, output)
        traffic = memory.traffic_of(instance)
        return {"inputs": inputs, "ran": ran, "bytes_moved": traffic and sum(traffic)}

    def check(self) -> tuple[str, str | None]:
        """Judges the output of the last `prepare`: the result's `check` and its reason."""
        (instance, variant, actual), self._to_check = self._to_check, (None, "", None)
        if actual is None or self._expected is None:
            return "unchecked", f"{variant if actual is None else REFERENCE} returned None"
        try:
            if not hasattr(instance, "check"):
                assert_matches(actual, self._expected)
            elif _is_false(instance.check(variant, actual, snapshot(self._expected))):
                return "failed", "check() returned False"
        except Incomparable as reason:
            return "unchecked", str(reason)
        except AssertionError as difference:
            return "failed", " ".join(str(difference).split())[:600] or "check() failed"
        return "passed", None

    def warm_up(self, job: int, cpu: int | None) -> float:
        return self._ready(job, cpu).warm_up()

    def sample(self, job: int, cpu: int | None, calls: int, lead_in: bool) -> tuple[float, float]:
        return self._ready(job, cpu).sample(calls, lead_in)

    def release(self) -> None:
        self._timers, self._expected = {}, None
        hygiene.return_memory()

    def _ready(self, job: int, cpu: int | None) -> Timer:
        hygiene.set_threads(self._threads)
        hygiene.move_to(cpu)
        return self._timers[job]

    def _instance(self, operator: str, params: dict[str, Any]) -> Benchmark:
        benchmark = self._classes[operator]
        hygiene.set_threads(self._threads)
        hygiene.shuffle_heap()
        seeded = hygiene.seed_everything()
        instance = benchmark()
        instance.setup(**arguments_for(benchmark, params))
        if any(name in sys.modules and name not in seeded for name in ("numpy", "torch")):
            return self._instance(operator, params)  # setup imported it, so it drew unseeded
        return instance

    def _first_call(self, timed: Timed, variant: str) -> tuple[Any, dict[str, str]]:
        hygiene.set_threads(self._threads)
        hygiene.seed_everything()
        with (timed.context or nullcontext)():
            if timed.reset:
                timed.reset()
            facts.take_kernel_trace()
            output = timed.call()
            ran = facts.what_ran(variant, timed.call, output)
            return timed.result() if timed.result else output, ran


def _timed(instance: Benchmark, variant: str) -> Timed:
    if variant == LIMIT:
        return memory.streaming(instance)
    made = getattr(instance, variants_of(type(instance))[variant].method)()
    timed = made if isinstance(made, Timed) else Timed(made)
    if not callable(timed.call):
        raise TypeError(
            f"variant {variant} must return the callable to time, not {type(timed.call).__name__}"
        )
    return timed


def _is_false(verdict: Any) -> bool:
    return verdict is not None and not verdict


def _configs_of(source: str) -> str | None:
    """The bundled configs: inside an installed package, or beside it in a checkout."""
    if source != BUNDLED:
        return None
    package = Path(str(sys.modules[source].__file__)).parent.parent
    return str(
        package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    )
