"""Loads benchmark classes, and sets them up: each time from the same seeds and settings."""

import gc
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..suite.annotations import arguments_for, file_of_class
from ..suite.benchmark import Benchmark, Timed, variants_of
from ..suite.case import CaseSpec
from ..suite.catalogue import Source
from . import arrays, bandwidth, devices, dynamo, facts, gradients, hygiene
from .calling import output_of, ready_to_call, refuse_lazy
from .collector import collector
from .garbage import Garbage
from .global_state import GlobalState, State
from .holdings import Held, data_of
from .live import Live


@dataclass
class Made:
    """One variant on an instance of its own."""

    instance: Benchmark
    case: CaseSpec
    variant: str | None
    timed: Timed
    call_as_written: object  # It is neither compiled nor turned into its backward pass.
    input_names: list[str]  # These name the data that `setup` made.
    attributes: list[str]  # All that `setup` left on the instance.
    settings: dict[str, object]  # The numbers and texts among those.
    state: State
    threads_wanted: int | None = None  # The benchmark set this count, and it was overridden.
    # The first call fills in the rest.
    ran: dict[str, str] = field(default_factory=dict)
    devices: list[str] = field(default_factory=list)
    other_queue: str | None = None  # JAX or CuPy, if no wait for `devices` covers its work.
    drew_random_numbers: bool = False

    def data(self) -> dict[str, Held]:
        return data_of(self.instance, self.call_as_written)


class Instances:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self.garbage = Garbage()
        collector.watch()
        self._global = GlobalState(on_import=self._on_import)
        self.classes: dict[str, type[Benchmark]] = {}
        self._after_import: dict[str, tuple[State, int | None]] = {}
        self._overridden: int | None = None

    def load(
        self, source: Source, loader: Callable[[Source], list[type[Benchmark]]]
    ) -> list[type[Benchmark]]:
        gc.disable()  # Importing torch is a fifth quicker without it.
        try:
            with self._global.importing(source.path or source.kind):
                classes = loader(source)
        finally:
            gc.enable()
        collector.freeze()
        found = self._global.capture(), hygiene.set_threads(self._threads)
        for each in classes:
            if each is not self.classes.get(each.__name__) or file_of_class(each) == source.path:
                self.classes[each.__name__], self._after_import[each.__name__] = each, found
        return classes

    def adopt(self, benchmark: type[Benchmark]) -> None:
        """Takes a class that was made just now. The present settings are its own."""
        self.classes[name := benchmark.__name__] = benchmark
        self._after_import[name] = self._global.capture(), hygiene.set_threads(self._threads)

    def close(self) -> None:
        self._global.close()
        dynamo.watcher.close()
        collector.close()

    def enter_class(self, key: str) -> type[Benchmark]:
        state, self._overridden = self._after_import[key]
        self._global.force(state)
        self._global.forget()
        self._set_threads()
        return self.classes[key]

    def enter(self, made: Made) -> None:
        self._global.enter(made.state)
        self._set_threads()
        if isinstance(made.instance, Live):
            made.instance.take_inputs()

    def set_up(self, case: CaseSpec) -> Benchmark:
        benchmark = self.enter_class(case["class_key"])
        devices.require(case["accelerators"])
        hygiene.shuffle_heap()
        seeded = hygiene.seed_everything()
        instance = benchmark()
        try:
            instance.setup(**arguments_for(benchmark, case["arguments"]))
        except Exception:
            devices.require(case["accelerators"])  # It may have been setup that imported torch.
            raise
        if any(name in sys.modules and name not in seeded for name in ("numpy", "torch")):
            return self.set_up(case)  # Setup imported it, so it drew unseeded.
        return instance

    def make(self, instance: Benchmark, case: CaseSpec, variant: str | None, mode: str) -> Made:
        """The instance must be the one that was set up last."""
        names, attributes, written = list(data_of(instance)), list(vars(instance)), list[object]()
        settings = {k: v for k, v in vars(instance).items() if isinstance(v, arrays.ATOMS)}
        if case["direction"] == "backward" and gradients.is_op_bench_test(instance):
            mode = "eager"
        forward = partial(_made_by, instance, variant or "", mode, written.append)
        if variant is None:
            timed = bandwidth.streaming(instance)
        elif case["direction"] == "forward":
            timed = forward()
        else:
            timed = gradients.backward_of(instance, forward)
        wanted = hygiene.set_threads(self._threads) or self._overridden
        call = written[0] if written else None
        return Made(
            instance,
            case,
            variant,
            timed,
            call,
            names,
            attributes,
            dict(settings),
            self._global.capture(),
            wanted,
        )

    def fresh(self, case: CaseSpec, variant: str, mode: str = "eager") -> Made:
        return self.make(self.set_up(case), case, variant, mode)

    def call(self, made: Made, before: Callable[[], object] | None = None) -> Any:
        """Makes one seeded call and returns its output. `before` runs between reset and call."""
        self.enter(made)
        self._global.forget()
        hygiene.seed_everything()
        random_state = hygiene.random_state()
        with ready_to_call(made.timed):
            if before:
                before()
            self.garbage.fill_free_blocks()
            facts.take_kernel_trace()
            returned = made.timed.call()
            ran = facts.what_ran(made.instance, made.timed.call, returned)
            output = output_of(made.timed, returned)
        self.garbage.note(output)
        made.state = self._global.capture()
        made.drew_random_numbers |= random_state != hygiene.random_state()
        if not made.ran:
            refuse_lazy(returned)
            made.ran, made.devices = ran, _devices_of(made, output)
            made.other_queue = _other_queue_of(made, returned)
        devices.waiting_clock(made.devices)()  # A fault on the device is then this job's own.
        return output

    def _on_import(self, library: str) -> None:
        self._set_threads()
        dynamo.watcher.on_import(library)

    def _set_threads(self) -> None:
        hygiene.set_threads(self._threads)


def _devices_of(made: Made, output: object) -> list[str]:
    if made.variant is None or "torch" not in sys.modules:
        return []
    values = [*(it.value for it in made.data().values()), *arrays.objects_in(output)]
    return devices.in_use(made.case["accelerators"], made.case["is_on_cpu"], values)


def _other_queue_of(made: Made, returned: object) -> str | None:
    """A call may return nothing, and write to an array of the instance."""
    for library, name in [("jax", "Array")] + [("cupy", "ndarray")] * (not made.devices):
        kind = getattr(sys.modules.get(library), name, None)
        if kind and made.variant and not arrays.is_plain_array(returned):
            values = arrays.leaves([returned, vars(made.instance)])
            if any(isinstance(it, kind) for _, it in values):
                return library
    return None


def _made_by(instance: Benchmark, variant: str, mode: str, note: Callable[[object], None]) -> Timed:
    made = getattr(instance, variants_of(type(instance))[variant].method)()
    timed = made if isinstance(made, Timed) else Timed(made)
    if not callable(timed.call):
        raise TypeError(
            f"variant {variant} must return the callable to time, not {type(timed.call).__name__}"
        )
    note(timed.call)
    if mode == "eager":
        return timed
    from .compiling import compiled

    return compiled(timed, mode)
