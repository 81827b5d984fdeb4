"""`make test-gpu` on a CPU, so that on a card it fails only for the card's own reasons."""

import importlib.util
import subprocess
import sys

from commands import REPOSITORY


def test_every_trial_runs_and_meets_the_targets_that_are_not_speeds():
    command = ["make", "-s", "test-gpu", f"PYTHON={sys.executable}", "ARGS=--device cpu --small"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    met = "".join(line for line in done.stdout.splitlines() if line.endswith("| met |"))
    trials = ["memory gate", "wrong kernels", "right kernels", "default", "reduce-overhead"]
    trials += [
        "recorded",
        "fault",
        "bundled",
        *["Triton"] * bool(importlib.util.find_spec("triton")),
    ]
    assert [it for it in trials if it not in met] == []
    assert all(it in done.stdout for it in ("do_bench", "unchanged code", "10% planted"))
