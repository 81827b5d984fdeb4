"""A worker's state. Each public method is a request of the protocol."""

import gc
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ..suite.annotations import arguments_for
from ..suite.benchmark import LIMIT, Benchmark, Timed, variants_of
from ..suite.filters import Filter
from ..suite.sources import BUNDLED
from . import devices, facts, gradients, hygiene, memory
from .checking import Expected, repeats, verdict_on
from .loading import describe, file_of_class, load_source
from .outputs import snapshot
from .peak import peak_bytes
from .timing import Timer

Case = dict[str, Any]  # as `Case.for_worker` makes it


class Session:
    def __init__(self, threads: int, mode: str, sweep_bytes: int, side: dict[str, Any]) -> None:
        self._threads, self._mode, self._sweep_bytes, self._side = threads, mode, sweep_bytes, side
        self._classes: dict[str, type[Benchmark]] = {}
        self._timers: dict[int, Timer] = {}
        self._on_gpu: set[int] = set()
        self._expected = Expected()
        self._to_check: tuple[Any, ...] = ()

    def load(self, source: str) -> dict[str, Any]:
        gc.disable()  # importing torch is a fifth quicker without it
        try:
            classes = load_source(source)
        finally:
            gc.enable()
        self._classes.update((each.__name__, each) for each in classes)
        gc.freeze()  # what imports made never needs collecting, and scanning it is slow
        listing = [each for each in classes if hasattr(each, "list_cases")]
        return {
            "operators": [describe(each) for each in classes if each not in listing],
            "listing": {each.__name__: file_of_class(each) for each in listing},
            "configs": _configs_of(source),
        }

    def list_cases(self, key: str, keep: dict[str, Any]) -> Any:
        return self._classes[key].list_cases(Filter(**keep))  # type: ignore[attr-defined]

    def consult(self, case: Case, method: str, arguments: dict[str, Any]) -> Any:
        """Plain data from a method of a benchmark that opbench itself wrote."""
        return getattr(self._instance(case), method)(**arguments)

    def provenance(self) -> dict[str, Any]:
        return {
            "versions": facts.versions(),
            "imported_from": facts.imported_from(self._side),
            "leak": facts.leaked_module(self._side),
        }

    def user_files(self) -> list[str]:
        return facts.user_files()

    def expect(self, case: Case, variant: str) -> None:
        """Runs a variant eagerly on an instance of its own, and keeps its output."""
        self._expected = Expected()
        output, _, drew = self._eager_call(case, variant)
        expected = Expected(snapshot(output), variant)
        if self._mode != "eager":
            is_random = drew or not repeats(self._eager_call(case, variant)[0], expected.output)
            expected = expected._replace(is_for_compiled=True, is_random=is_random)
        self._expected = expected

    def prepare(self, job: int, case: Case, variant: str, to_check: bool) -> dict[str, Any]:
        instance = self._instance(case)
        inputs, started = facts.inputs_of(instance), time.perf_counter()
        timed = self._timed(instance, case, variant, self._mode)
        output, ran, _ = self._first_call(timed, variant)
        found: dict[str, Any] = {"inputs": inputs, "ran": ran}
        if self._mode != "eager":
            found["compile_seconds"] = round(time.perf_counter() - started, 4)
        hygiene.unseed_everything()
        if self._sweep_bytes:
            timed = memory.with_cold_caches(timed, self._sweep_bytes)
        is_again, self._timers[job] = job in self._timers, Timer(timed)
        if variant != LIMIT and devices.may_use_gpu(case["device"]):
            self._timers[job] = Timer(timed, devices.waiting_clock(case["device"]))
            self._on_gpu.add(job)
            ran["gpu"] = devices.gpu_name(case["device"])
        if is_again:  # only now, so that the new arrays could not take the old ones' place
            hygiene.return_memory()
        if to_check:
            self._to_check = (instance, variant, case["direction"], output)
        traffic = memory.traffic_of(instance) if case["direction"] == "forward" else None
        return found | {"bytes_moved": traffic and sum(traffic)}

    def check(self) -> tuple[str, str | None]:
        """Judges the output of the last `prepare`: the result's `check` and its reason."""
        arguments, self._to_check = self._to_check, ()
        return verdict_on(self._expected, *arguments)

    def warm_up(self, job: int, cpu: int | None, least_calls: int) -> float:
        return self._ready(job, cpu).warm_up(least_calls)

    def sample(self, job: int, cpu: int | None, calls: int, lead_in: bool) -> tuple[float, float]:
        return self._ready(job, cpu).sample(calls, lead_in)

    def peak_memory(self, job: int) -> int:
        return peak_bytes(self._ready(job, None).timed, job in self._on_gpu)

    def release(self) -> None:
        self._timers, self._on_gpu, self._expected = {}, set(), Expected()
        hygiene.return_memory()

    def _ready(self, job: int, cpu: int | None) -> Timer:
        hygiene.set_threads(self._threads)
        hygiene.move_to(cpu)
        return self._timers[job]

    def _instance(self, case: Case) -> Benchmark:
        benchmark = self._classes[case["class"]]
        if case["needs_cuda"]:
            devices.require_cuda()
        hygiene.set_threads(self._threads)
        hygiene.shuffle_heap()
        seeded = hygiene.seed_everything()
        instance = benchmark()
        instance.setup(**arguments_for(benchmark, case["arguments"]))
        if any(name in sys.modules and name not in seeded for name in ("numpy", "torch")):
            return self._instance(case)  # setup imported it, so it drew unseeded
        return instance

    def _timed(self, instance: Benchmark, case: Case, variant: str, mode: str) -> Timed:
        if variant == LIMIT:
            return memory.streaming(instance)
        if case["direction"] == "forward":
            return _made_by(instance, variant, mode)
        return gradients.backward_of(instance, partial(_made_by, instance, variant, mode))

    def _eager_call(self, case: Case, variant: str) -> tuple[Any, dict[str, str], bool]:
        return self._first_call(self._timed(self._instance(case), case, variant, "eager"), variant)

    def _first_call(self, timed: Timed, variant: str) -> tuple[Any, dict[str, str], bool]:
        """The output, what ran, and whether it drew from torch's random numbers."""
        hygiene.set_threads(self._threads)
        hygiene.seed_everything()
        state = hygiene.torch_random_state()
        with (timed.context or nullcontext)():
            if timed.reset:
                timed.reset()
            facts.take_kernel_trace()
            output = timed.call()
            ran = facts.what_ran(variant, timed.call, output)
            output = timed.result() if timed.result else output
        return output, ran, state != hygiene.torch_random_state()


def _made_by(instance: Benchmark, variant: str, mode: str) -> Timed:
    made = getattr(instance, variants_of(type(instance))[variant].method)()
    timed = made if isinstance(made, Timed) else Timed(made)
    if not callable(timed.call):
        raise TypeError(
            f"variant {variant} must return the callable to time, not {type(timed.call).__name__}"
        )
    if mode == "eager":
        return timed
    from .compiling import compiled

    return compiled(timed, mode)


def _configs_of(source: str) -> str | None:
    """The bundled configs: inside an installed package, or beside it in a checkout."""
    if source != BUNDLED:
        return None
    package = Path(str(sys.modules[source].__file__)).parent.parent
    return str(
        package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    )
