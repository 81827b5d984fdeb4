"""Whether opbench's times, gates, checks and figures hold on a device. It prints one table."""

import argparse
import importlib
import importlib.util
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.profiler import DeviceType, profile

import opbench
from opbench.formats.views.grid import show_bytes, show_time
from opbench.formats.writers.markdown import grid
from opbench.report.model import Result
from opbench.report.recorded import total_us

from . import checks, ours, recording
from .on_device.plain import Call, model, product

SUITE = Path(__file__).with_name("on_device")
CASES = SUITE / "cases.py"

_SHORTEST_US, _KERNEL_GAP, _MODEL_GAP = 20, 0.03, 0.15
_ONCE: dict[str, Any] = {"rounds": 2, "processes": 1}
_PLANTED_BYTES = 4 * 2**20
_NEEDS_A_CPU = "device type tensor to numpy"


class Row(NamedTuple):
    trial: str
    found: str
    target: str
    is_met: bool | None  # None where only a card's figure would count.


@dataclass
class Trials:
    device: str
    is_small: bool

    @property
    def is_card(self) -> bool:
        return self.device != "cpu"

    @property
    def size(self) -> int:
        return 256 if self.is_small else 4096

    def kernels(self) -> Iterator[Row]:
        sizes = [64] if self.is_small else [128, 512, 768, 1024, 2048, 4096, 10240]
        warm = self._run("Product", {"size": sizes})
        cold = self._run("Product", {"size": sizes}, variants="batched", cold_cache=True)
        for size in sizes:
            call = product(size, self.device)
            true, events, bench = self._profiled(call), self._events(call), self._do_bench(call)
            batched, reset, swept = (it for it in warm + cold if it.params["size"] == size)
            us = [_time_of(it) for it in (batched, reset, swept)]
            is_bound, is_short = batched.has_warning("launches"), true < _SHORTEST_US
            found = (
                f"{show_time(us[0])}{', bound by launches' if is_bound else ''}; with a reset "
                f"{show_time(us[1])}; cold {show_time(us[2])}. Profiler {show_time(true)}, "
                f"events {show_time(events)}, do_bench {show_time(bench) if bench else 'absent'}"
            )
            gaps = [abs(it / true - 1) for it in us[:2]]
            is_met = is_bound or gaps[0] <= _KERNEL_GAP if is_short else max(gaps) <= _KERNEL_GAP
            target = "within 3%, or says so" if is_short else "within 3% of the profiler"
            yield Row(f"product of {size}", found, target, self._of_speed(is_met))

    def gates(self) -> Iterator[Row]:
        """Starting the workers takes most of a gate's time, so one gate has every plant."""
        ops = ["mm"] if self.is_small else ["mm", "add", "hypot", "max"]
        sizes = [256] if self.is_small else [1024, 1536, 2048, 2560, 3072]
        names = [f"{op}{size}" for op in ops for size in sizes]
        plants = [f"{ops[index % len(ops)]}{size}" for index, size in enumerate(sizes)]
        unchanged = [] if self.is_small else [self._gate(names, []) for _ in range(10)]
        flags = ["--operators=Planted,Memory", "--memory-threshold=10%"]
        # A slowdown would be confirmed and probed, in many more processes.
        flags += ["--threshold=10000%", "--budget=0"] * self.is_small
        rows = self._gate(names, plants, *flags).rows
        caught = sum(it.params.get("case") in plants and it.verdict == "slower" for it in rows)
        passed = sum(it.exit_code == 0 for it in unchanged)
        for trial, count, total, word in (
            ("gates of unchanged code", passed, len(unchanged), "exit 0"),
            (f"10% planted in {len(plants)} of {len(names)} cases", caught, len(plants), "caught"),
        ):
            yield Row(trial, f"{count} of {total} {word}", "all", self._of_speed(count == total))
        (row,) = (it for it in rows if it.operator == "Memory")
        (peak,) = (it for it in row.judgements if it.metric == "peak_memory")
        grown = (peak.after or 0) - (peak.before or 0)
        is_met = peak.verdict == "slower" and abs(grown / _PLANTED_BYTES - 1) <= _KERNEL_GAP
        found = f"{peak.verdict} by {show_bytes(round(grown))}"
        yield Row("the memory gate", found, f"slower by {show_bytes(_PLANTED_BYTES)}", is_met)

    def output_checks(self) -> Iterator[Row]:
        for kind, is_missed in (("wrong", checks.is_passed), ("right", checks.is_accused)):
            found = {it: self._checked(kind, it) for it in {"cpu", self.device}}
            pairs = list(zip(found["cpu"], found[self.device], strict=True))
            tried = [(cpu, own) for cpu, own in pairs if _NEEDS_A_CPU not in (own.reason or "")]
            worse = [own for cpu, own in tried if is_missed(own) and not is_missed(cpu)]
            # A wrong kernel that only crashes has not been caught by the check.
            worse += [own for cpu, own in tried if (cpu.status, own.status) == ("wrong", "error")]
            text = f"{len(tried) - len(worse)} of {len(tried)} as on a CPU"
            text += "".join(f"; not {it.name} [{it.variant}]" for it in worse[:5])
            yield Row(f"{kind} kernels", text, "all", bool(tried) and not worse)

    def triton(self) -> Iterator[Row]:
        trial, target = "a Triton kernel, whole and without its last block", "ok, wrong"
        if importlib.util.find_spec("triton") is None:
            yield Row(trial, "Triton is absent", target, self._of_speed(False))
            return
        results = checks.variants_in(_placed(SUITE / "last_block.py", self.device))
        found = ", ".join(it.status for it in results)
        yield Row(trial, found, target, found == target)

    def compiled(self) -> Iterator[Row]:
        true = self._eager_model_us()
        for result in self._run(
            "Compiled", {"size": self.size, "mode": ["default", "reduce-overhead"]}
        ):
            trial, us = f"a compiled model, {result.params['mode']}", _time_of(result)
            graphs = result.compilation and result.compilation.graphs
            found = f"check {result.check}, {graphs} graph"
            target = "check passed, 1 graph"
            yield Row(trial, found, target, found == target)
            yield self._beside_the_model("its time", us, true)

    def recorded(self) -> Iterator[Row]:
        file = Path(shutil.copy(SUITE / "plain.py", "recorded.py"))
        build = f"\n\ndef build():\n    return model({self.size}, {self.device!r})\n"
        file.write_text(file.read_text() + build)
        results, _ = recording.replayed(f"{file}:build", **(_ONCE if self.is_small else {}))
        count = sum(it.status == "ok" for it in results)
        found = f"{count} of {len(results)} calls replay"
        yield Row("a recorded model", found, "all", 0 < count == len(results))
        true = self._eager_model_us()
        yield self._beside_the_model("their sum", sum(total_us(it) or 0 for it in results), true)

    def faults(self) -> Iterator[Row]:
        count = torch.cuda.device_count()
        devices = [f"cuda:{count - 1}" if self.is_card else "cpu", f"cuda:{count}"]
        found = ", ".join(it.status for it in self._run("Fault", {"device": devices}))
        target = "error, ok, skipped, skipped"
        yield Row(
            "a fault and a call on the last device, and beyond it", found, target, found == target
        )

    def bundled(self) -> Iterator[Row]:
        if importlib.util.find_spec("opbench.kernels._native") is None:
            yield Row("the bundled cases", "the extension is not built", "all pass", None)
            return
        chosen: dict[str, Any] = (
            {"tag_filter": "cuda"} if self.is_card else {"operators": "Softmax"}
        )
        results = opbench.run(**chosen, **_ONCE).results
        count = sum(map(checks.is_passed, results))
        yield Row(
            "the bundled cases",
            f"{count} of {len(results)} pass",
            "all pass",
            0 < count == len(results),
        )

    def _run(self, operator: str, axes: dict[str, Any], **options: Any) -> list[Result]:
        options |= _ONCE if self.is_small else {}
        axes = {"device": self.device} | axes
        return opbench.run(CASES, operators=operator, set=axes, **options).results

    def _gate(self, names: list[str], plants: list[str], *flags: str) -> opbench.Comparison:
        found = ours.gate_command(
            str(CASES),
            f"--set=case={','.join(names)}",
            f"--set=device={self.device}",
            f"--head-env=PLANTS={' '.join(plants) or 'none'}",
            *(flags or ["--operators=Planted"]),
        )
        timed = [it for it in found.rows if it.operator == "Planted" and it.ratio]
        if len(timed) != len(names):
            raise RuntimeError(
                f"a gate did not time every case: {[it.reason for it in found.rows]}"
            )
        return found

    def _checked(self, kind: str, device: str) -> list[Result]:
        def results_of(name: str, **options: Any) -> list[Result]:
            return checks.variants_in(_placed(checks.KERNELS / name, device), **options)

        if self.is_small:
            return results_of(f"{kind}.py", operators="Precision" if kind == "wrong" else "Views")
        own = results_of(f"{kind}.py", set=checks.right_axes() if kind == "right" else {})
        return own + results_of(f"held_out/{kind}.py") + results_of(f"held_out/more_{kind}.py")

    def _eager_model_us(self) -> float:
        layers, x = model(self.size, self.device)
        return self._profiled(partial(layers, x))

    def _beside_the_model(self, trial: str, us: float, true: float) -> Row:
        found = f"{show_time(us)}. Profiler on the eager model {show_time(true)}"
        return Row(trial, found, "within 15%", self._of_speed(abs(us / true - 1) <= _MODEL_GAP))

    def _of_speed(self, is_met: bool) -> bool | None:
        return is_met if self.is_card and not self.is_small else None

    def _profiled(self, call: Call, calls: int = 20) -> float:
        """The microseconds of one call's kernels."""
        self._events(call)  # This also raises the card's clock.
        with profile() as seen:
            for _ in range(calls):
                call()
            torch.get_device_module(self.device).synchronize()
        if self.is_card:
            on_card = (it for it in seen.events() if it.device_type == DeviceType.CUDA)
            return float(sum(it.device_time_total for it in on_card) / calls)
        return float(sum(it.self_cpu_time_total for it in seen.events()) / calls)

    def _events(self, call: Call) -> float:
        """The median microseconds between two events around a call. A CPU has only its clock."""

        def once() -> float:
            if not self.is_card:
                started = time.perf_counter()
                call()
                return 1e6 * (time.perf_counter() - started)
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            call()
            end.record()
            end.synchronize()
            return float(1e3 * start.elapsed_time(end))

        return statistics.median(once() for _ in range(30))

    def _do_bench(self, call: Call) -> float | None:
        if not self.is_card or importlib.util.find_spec("triton") is None:
            return None
        do_bench = importlib.import_module("triton.testing").do_bench
        return float(1e3 * do_bench(call, return_mode="median"))


TRIALS = (
    "kernels",
    "gates",
    "output_checks",
    "triton",
    "compiled",
    "recorded",
    "faults",
    "bundled",
)


def _time_of(result: Result) -> float:
    if result.median_us is None:
        raise RuntimeError(f"{result.name} [{result.variant}]: {result.status}: {result.reason}")
    return result.median_us


def _placed(file: Path, device: str) -> Path:
    """A copy of a file of benchmarks, with its configs, that makes its tensors on the device."""
    copy = Path(tempfile.mkdtemp(dir=".")).resolve() / file.name
    first = f"import torch; torch.set_default_device({device!r}); "
    copy.write_text(first + file.read_text())
    if (configs := file.with_suffix(".yaml")).exists():
        shutil.copy(configs, copy.parent)
    return copy


def _rows_of(trials: Trials, name: str) -> Iterator[Row]:
    """A card is hard to come by, so one trial's failure must not cost the others."""
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            yield from getattr(trials, name)()
    except Exception as error:
        traceback.print_exc()
        yield Row(name, " ".join(f"{type(error).__name__}: {error}".split())[:200], "runs", False)
    print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--small", action="store_true", help="Few and small cases, as in CI.")
    parser.add_argument("--trials", nargs="+", choices=TRIALS, default=TRIALS)
    given = parser.parse_args()
    if given.device == "cuda" and not torch.cuda.is_available():
        parser.error(f"{sys.executable}'s torch finds no CUDA card; try --device cpu --small")
    torch.set_num_threads(1)  # As in opbench's workers.
    trials = Trials(given.device, given.small)
    rows = [row for name in given.trials for row in _rows_of(trials, name)]
    words = {True: "met", False: "MISSED", None: "not judged"}
    cells = [[*row[:3], words[row.is_met]] for row in rows]
    print(
        f"{torch.cuda.get_device_name() if trials.is_card else 'CPU'}, torch {torch.__version__}\n"
    )
    print(grid(("trial", "found", "target", "verdict"), cells, numeric=()))
    return int(any(row.is_met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
