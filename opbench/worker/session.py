"""A worker's state, and its answer to each request."""

import importlib.util
import sys
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..suite.annotations import describe, file_of_class
from ..suite.benchmark import Timed
from ..suite.catalogue import Source
from ..suite.filters import Filter
from . import bandwidth, devices, facts, hygiene, protocol
from .checks import exports, mutation
from .checks.first_call import FirstCall
from .checks.later_calls import LaterCalls
from .checks.oracle import Oracle
from .clocks import time
from .collector import collector
from .compilations import Compilations
from .dynamo import watcher
from .flops import flops_of
from .footprint import Ledger, peak_bytes
from .gradients import is_op_bench_test
from .instances import Instances, Made
from .probes.owners import Owners
from .provenance import import_modules, installed_modules, provenance, user_files
from .restoring import Saved
from .sources.loaders import LOADERS, bundled_configs
from .timing import DEVICE_WARM_UP_NS, WARM_UP_NS, Timer, time_plain_python

if TYPE_CHECKING:
    from .sources.pytests.plugin import Tests


@dataclass
class _Job:
    made: Made
    timer: Timer
    inputs: Saved  # It holds only those that a call changes.
    health: mutation.Health


class Session:
    def __init__(self, config: protocol.Duties, pause: protocol.Pause | None = None) -> None:
        self._pause = pause
        self._tests: Tests | None = None
        self._mode, self._imports = config["mode"], config["imports"]
        self._sweep_bytes = config["sweep_bytes"]
        self.instances = Instances(config["threads"])
        self._compilations = Compilations(self.instances, self._mode)
        self._jobs: dict[int, _Job] = {}
        self._oracle: Oracle | None = None
        self._first_call: FirstCall | None = None
        self._input_digests: dict[str, int | None] = {}
        self._watch: Ledger | Owners | None = None

    def answer(self, request: protocol.Request[Any]) -> object:
        instances = self.instances
        if isinstance(request, protocol.Expect | protocol.Export | protocol.JudgeExport):
            self._compilations.claim()
        match request:
            case protocol.TakeSample(job, cpu, calls, lead_in, collects):
                return self._ready(job, cpu).timer.sample(calls, lead_in, collects)
            case protocol.WarmUp(job, cpu, least_calls):
                return self._warm_up(self._ready(job, cpu), least_calls)
            case protocol.Prepare():
                return self._prepare(request)
            case protocol.Expect(case, variant):
                self._oracle = None  # The old output's memory is freed first.
                self._oracle = Oracle(instances, case, variant, self._mode)
            case protocol.Examine(has_expected):
                return self._examine(self._oracle if has_expected else None)
            case protocol.DigestInputs():
                return self._input_digests
            case protocol.Reexamine(job):
                return self._reexamine(self._ready(job, None), request)
            case protocol.Export():
                exports.export(instances, request, self._mode)
            case protocol.JudgeExport():
                return exports.judge_export(instances, request, self._mode)
            case protocol.WatchMemory(by_line):
                self._stop_watching()
                self._watch = Owners() if by_line else Ledger()
            case protocol.MeasureKept(job, seconds) if isinstance(self._watch, Ledger):
                timed = self._ready(job, None).timer.timed
                hygiene.seed_everything()  # Both sides then draw the same sizes.
                return self._watch.kept_by(timed, seconds)
            case protocol.FindOwners(job) if isinstance(self._watch, Owners):
                return self._watch.lines_of(self._ready(job, None).timer.timed)
            case protocol.ListModules():
                return installed_modules()
            case protocol.ImportModules(names):
                import_modules(names)
            case protocol.MeasurePeak(job):
                self._stop_watching()
                ready = self._ready(job, None)
                return peak_bytes(ready.timer.timed, ready.made.devices)
            case protocol.Probe():
                return self._probe(request)
            case protocol.TimeCompilation(case, variant):
                return self._compilations.cold_seconds(case, variant)
            case protocol.TimeInterpreter():
                return time_plain_python()
            case protocol.AskFreeDeviceShare():
                return devices.free_share()
            case protocol.Release():
                self._stop_watching()
                self._jobs, self._oracle = {}, None
                self._compilations.release()
                hygiene.return_memory(is_last=True)
                devices.return_memory()
            case protocol.Load(source) if source.kind == "pytest":
                self._run_pytest(source)
            case protocol.ListTests(keep) if self._tests:
                return self._tests.listed(Filter(**keep))
            case protocol.EnterTest(node_id, fingerprint) if self._tests:
                self._compilations.release()
                return self._tests.run(node_id, fingerprint)
            case protocol.Load(source):
                return self._load(source)
            case protocol.ListCases(key, keep):
                return instances.enter_class(key).list_cases(Filter(**keep))  # type: ignore[attr-defined]
            case protocol.Consult(case, method, given):
                return getattr(instances.set_up(case), method)(**given)
            case protocol.DescribeImports():
                return provenance(self._imports)
            case protocol.ListUserFiles():
                return user_files()
        return None

    def _stop_watching(self) -> None:
        watch, self._watch = self._watch, None
        if watch:
            watch.close()

    def _run_pytest(self, source: Source) -> None:
        """It returns only when the tests are ended, and serves the other requests meanwhile."""
        if importlib.util.find_spec("pytest") is None:
            raise InputError(f"--pytest needs pytest, which {sys.executable} does not have")
        from .sources.pytests.plugin import Tests

        assert self._pause
        self._tests = Tests(self.instances.adopt, self._pause)
        self._tests.serve(source, self._imports)

    def _load(self, source: Source) -> protocol.Loaded:
        classes = self.instances.load(source, LOADERS[source.kind])
        if source.kind != "model":  # What a file compiles as it is imported is no one case's.
            self._compilations.claim()
        listing = [each for each in classes if hasattr(each, "list_cases")]
        return {
            "operators": [describe(each) for each in classes if each not in listing],
            "listing": {each.__name__: file_of_class(each) for each in listing},
            "configs": bundled_configs() if source.kind == "bundled" else None,
        }

    def _prepare(self, request: protocol.Prepare) -> protocol.Prepared:
        case, instances = request.case, self.instances
        if request.is_first or not self._jobs:
            self._compilations.claim()
        with instances.garbage.in_new_memory(request.is_compared):
            instance = instances.set_up(case)
            inputs, started = facts.inputs_of(instance), time.perf_counter()
            made = instances.make(instance, case, request.variant, self._mode)
            changed = mutation.chosen(made, request.changed)
            saved, health = Saved(changed), mutation.health_of(changed)
            if request.is_first:
                is_in_gate = bool(self._imports["root"])
                self._input_digests = exports.input_digests(made) if is_in_gate else {}
                self._first_call = FirstCall(instances, made, self._mode)
            else:
                instances.call(made)
        is_theirs = case["direction"] == "backward" and is_op_bench_test(instance)
        is_eager = self._mode == "eager" or is_theirs
        compiling = None if is_eager else round(time.perf_counter() - started, 4)
        hygiene.unseed_everything()
        timed = _after(saved, made.timed) if request.restores else made.timed
        if self._sweep_bytes:
            timed = bandwidth.with_cold_caches(timed, self._sweep_bytes, made.devices)
        if made.other_queue:
            timed = replace(timed, call=devices.waited_for(timed.call, made.other_queue))
        events = devices.by_events(made.devices) if timed.reset else None
        timer = Timer(timed, devices.waiting_clock(made.devices), events)
        is_again = request.job in self._jobs
        self._jobs[request.job] = _Job(made, timer, saved, {} if request.restores else health)
        if is_again:  # Freed any sooner, the old arrays would give their place to the new ones.
            hygiene.return_memory()
        is_forward = case["direction"] == "forward"
        traffic = bandwidth.traffic_of(instance) if is_forward or is_theirs else None
        gpu = {"gpu": devices.name_of(made.devices[0])} if made.devices else {}
        timed_by = "events" if events else made.other_queue
        return {
            "inputs": inputs,
            "ran": made.ran | gpu | ({"timed_by": timed_by} if timed_by else {}),
            "bytes_moved": sum(traffic) if traffic else None,
            "flops": flops_of(instance) if is_forward else None,
            "compile_seconds": compiling,
            "threads_wanted": made.threads_wanted,
        }

    def _warm_up(self, job: _Job, least_calls: int) -> protocol.Warmed:
        least_ns = DEVICE_WARM_UP_NS if job.made.devices else WARM_UP_NS
        mark, attempts = collector.mark(), watcher.attempts
        call_us = job.timer.warm_up(least_calls, least_ns)
        if watcher.attempts > attempts:  # The compiler's garbage is not the case's.
            mark, call_us = collector.mark(), job.timer.warm_up(0, least_ns)
        if collects := collector.has_mattered(mark):
            collector.thaw()
            call_us = job.timer.warm_up(0, least_ns)
        is_bound = bool(job.made.devices) and job.timer.is_bound_by_launches(call_us)
        return {"call_us": call_us, "collects": collects, "is_bound_by_launches": is_bound}

    def _examine(self, oracle: Oracle | None) -> protocol.Examined:
        first_call, self._first_call = self._first_call, None
        assert first_call
        has_compiled, attempts = watcher.has_compiled, watcher.attempts
        found = first_call.examine(oracle)
        if has_compiled and found["check"] != "failed":
            self.instances.enter(first_call.made)
            is_undisturbed = watcher.attempts == attempts and not found["changed"]
            found["compilation"] = self._compilations.after_the_first_call(
                first_call.made, is_undisturbed
            )
        elif watcher.has_compiled:
            watcher.forget()
        hygiene.unseed_everything()
        return found

    def _reexamine(self, job: _Job, request: protocol.Reexamine) -> protocol.Reexamined:
        has_decayed, fault, caution = mutation.has_decayed(job.made, job.health), None, None
        later = LaterCalls(self.instances, job.made, job.inputs, job.timer.sampled_calls)
        if request.trusted:
            oracle = cache(
                partial(Oracle, self.instances, job.made.case, request.trusted, self._mode)
            )
            fault = later.fault(request.digest, oracle, self._mode)
            caution = later.side_effect(oracle()) if request.has_writes and not fault else None
            hygiene.unseed_everything()
        return {
            "fault": fault,
            "side_effect": caution,
            "left_out": later.left_out,
            "has_decayed": has_decayed,
        }

    def _probe(self, request: protocol.Probe) -> object:
        from .probes.instruments import INSTRUMENTS
        from .probes.subject import Subject

        job, is_eager = self._ready(request.job, request.cpu), self._mode == "eager"
        subject = Subject(job.made, job.timer.timed, is_eager, request.call_us, request.seconds)
        return INSTRUMENTS[request.instrument](subject)

    def _ready(self, number: int, cpu: int | None) -> _Job:
        self.instances.enter(self._jobs[number].made)
        hygiene.move_to(cpu)
        return self._jobs[number]


def _after(saved: Saved, timed: Timed) -> Timed:
    def reset() -> None:
        saved.restore()
        if timed.reset:
            timed.reset()

    return replace(timed, reset=reset)
