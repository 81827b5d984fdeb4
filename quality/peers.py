"""The same trials through pyperf and pytest-benchmark, each with its own comparison."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from .ours import Outcome, Plants, copy_of_suite

THRESHOLD_PERCENT = 5
# pyperf's default of 20 processes would take three minutes a side, mostly importing torch.
PYPERF_SETTINGS = ["--processes=4"]

Workloads = list[tuple[str, int]]


def pyperf(scratch: Path, chosen: Workloads, plants: Plants) -> Outcome:
    started = time.monotonic()
    for name, planted in (("base", {}), ("head", plants)):
        (scratch / f"{name}.json").unlink(missing_ok=True)
        script = copy_of_suite(scratch, name, planted) / "with_pyperf.py"
        _python(scratch, chosen, script, *PYPERF_SETTINGS, "--copy-env", "-o", f"{name}.json")
    arguments = ["compare_to", "base.json", "head.json", "-G", f"--min-speed={THRESHOLD_PERCENT}"]
    printed = _python(scratch, chosen, "-m", "pyperf", *arguments)
    found = dict(re.findall(r"^- (\w+): .*x (slower|faster)", printed, re.MULTILINE))
    return _outcome(chosen, found, plants, started)


def pytest_benchmark(scratch: Path, chosen: Workloads, plants: Plants, statistic: str) -> Outcome:
    started = time.monotonic()
    command = ["-m", "pytest", "--rootdir=side", "side/with_pytest.py", "-p", "no:cacheprovider"]
    command.append(f"--benchmark-storage=store-{time.monotonic_ns()}")
    copy_of_suite(scratch, "side", {})
    _python(scratch, chosen, *command, "--benchmark-save=base")
    copy_of_suite(scratch, "side", plants)
    rule = f"--benchmark-compare-fail={statistic}:{THRESHOLD_PERCENT}%"
    printed = _python(scratch, chosen, *command, "--benchmark-compare", rule, may_fail=True)
    if f"{len(chosen)} passed" not in printed and "Performance has regressed" not in printed:
        raise RuntimeError(printed)
    failed = re.findall(r"test_time\[(\w+)\] .* has failed", printed)
    return _outcome(chosen, dict.fromkeys(failed, "slower"), plants, started)


def _python(scratch: Path, chosen: Workloads, *arguments: object, may_fail: bool = False) -> str:
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=scratch,
        env={**os.environ, **one_thread, "WORKLOADS": json.dumps(chosen)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=not may_fail,
    ).stdout


def _outcome(chosen: Workloads, found: dict[str, str], plants: Plants, started: float) -> Outcome:
    names = (f"{name}{size}" for name, size in chosen)
    verdicts = {name: found.get(name, "same") for name in names}
    return Outcome(verdicts, plants, time.monotonic() - started)
