"""A worker's state, and its answer to each request."""

import gc
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from ..suite.annotations import arguments_for
from ..suite.benchmark import Benchmark, Timed, variants_of
from ..suite.case import CaseSpec
from ..suite.filters import Filter
from ..suite.sources import BUNDLED
from . import devices, facts, gradients, hygiene, memory, protocol
from .calling import output_of, ready_to_call
from .checking import Expected, repeats, verdict_on
from .loading import describe, file_of_class, load_source
from .outputs import snapshot
from .peak import peak_bytes
from .provenance import provenance, user_files
from .timing import Timer


class Session:
    def __init__(self, config: protocol.Startup) -> None:
        self._threads, self._mode = config["threads"], config["mode"]
        self._sweep_bytes, self._imports = config["sweep_bytes"], config["imports"]
        self._classes: dict[str, type[Benchmark]] = {}
        self._timers: dict[int, Timer] = {}
        self._on_gpu: set[int] = set()
        self._expected = Expected()
        self._to_check: tuple[Any, ...] = ()

    def answer(self, request: protocol.Request[Any]) -> object:
        match request:
            case protocol.TakeSample(job, cpu, calls, lead_in):
                return self._ready(job, cpu).sample(calls, lead_in)
            case protocol.WarmUp(job, cpu, least_calls):
                return self._ready(job, cpu).warm_up(least_calls)
            case protocol.Prepare(job, case, variant, to_check):
                return self._prepare(job, case, variant, to_check)
            case protocol.Expect(case, variant):
                self._expect(case, variant)
            case protocol.CheckOutput():
                arguments, self._to_check = self._to_check, ()
                check, reason = verdict_on(self._expected, *arguments)
                return {"check": check, "reason": reason}
            case protocol.MeasurePeak(job):
                return peak_bytes(self._ready(job, None).timed, job in self._on_gpu)
            case protocol.Release():
                self._timers, self._on_gpu, self._expected = {}, set(), Expected()
                hygiene.return_memory()
            case protocol.Load(source):
                return self._load(source)
            case protocol.ListCases(key, keep):
                return self._classes[key].list_cases(Filter(**keep))  # type: ignore[attr-defined]
            case protocol.Consult(case, method, given):
                return getattr(self._instance(case), method)(**given)
            case protocol.DescribeImports():
                return provenance(self._imports)
            case protocol.ListUserFiles():
                return user_files()
        return None

    def _load(self, source: str) -> protocol.Loaded:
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

    def _expect(self, case: CaseSpec, variant: str) -> None:
        """Runs a variant eagerly on an instance of its own, and keeps its output."""
        self._expected = Expected()
        output, _, drew = self._eager_call(case, variant)
        expected = Expected(snapshot(output), variant)
        if self._mode != "eager":
            is_random = drew or not repeats(self._eager_call(case, variant)[0], expected.output)
            expected = expected._replace(is_for_compiled=True, is_random=is_random)
        self._expected = expected

    def _prepare(
        self, job: int, case: CaseSpec, variant: str | None, to_check: bool
    ) -> protocol.Prepared:
        instance = self._instance(case)
        inputs, started = facts.inputs_of(instance), time.perf_counter()
        timed = self._timed(instance, case, variant, self._mode)
        output, ran, _ = self._first_call(timed, variant)
        compiling = None if self._mode == "eager" else round(time.perf_counter() - started, 4)
        hygiene.unseed_everything()
        if self._sweep_bytes:
            timed = memory.with_cold_caches(timed, self._sweep_bytes)
        is_again, self._timers[job] = job in self._timers, Timer(timed)
        if variant is not None and devices.may_use_gpu(case["device"]):
            self._timers[job] = Timer(timed, devices.waiting_clock(case["device"]))
            self._on_gpu.add(job)
            ran["gpu"] = devices.gpu_name(case["device"])
        if is_again:  # only now, so that the new arrays could not take the old ones' place
            hygiene.return_memory()
        if to_check:
            self._to_check = (instance, variant, case["direction"], output)
        traffic = memory.traffic_of(instance) if case["direction"] == "forward" else None
        return {
            "inputs": inputs,
            "ran": ran,
            "bytes_moved": sum(traffic) if traffic else None,
            "compile_seconds": compiling,
        }

    def _ready(self, job: int, cpu: int | None) -> Timer:
        hygiene.set_threads(self._threads)
        hygiene.move_to(cpu)
        return self._timers[job]

    def _instance(self, case: CaseSpec) -> Benchmark:
        benchmark = self._classes[case["class_key"]]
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

    def _timed(self, instance: Benchmark, case: CaseSpec, variant: str | None, mode: str) -> Timed:
        if variant is None:
            return memory.streaming(instance)
        if case["direction"] == "forward":
            return _made_by(instance, variant, mode)
        return gradients.backward_of(instance, partial(_made_by, instance, variant, mode))

    def _eager_call(self, case: CaseSpec, variant: str) -> tuple[Any, dict[str, str], bool]:
        return self._first_call(self._timed(self._instance(case), case, variant, "eager"), variant)

    def _first_call(self, timed: Timed, variant: str | None) -> tuple[Any, dict[str, str], bool]:
        """The output, what ran, and whether it drew from torch's random numbers."""
        hygiene.set_threads(self._threads)
        hygiene.seed_everything()
        state = hygiene.torch_random_state()
        with ready_to_call(timed):
            facts.take_kernel_trace()
            returned = timed.call()
            ran = facts.what_ran(variant or "", timed.call, returned)
            output = output_of(timed, returned)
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
