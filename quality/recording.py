"""Whether public models replay whole, and what share of each model its recorded calls add up to."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import opbench
from opbench.formats.views.grid import show_bytes, show_time
from opbench.formats.writers.markdown import grid
from opbench.report.model import Result
from opbench.report.recorded import total_us

MODELS = ("distilbert", "distilgpt2", "resnet50", "whisper_tiny", "training_step")
HEADINGS = ("model", "calls", "distinct", "replayed", "suite", "whole", "sum", "share", "target")

_FILE = Path(__file__).with_name("public_models.py")
_OPBENCH = (sys.executable, "-m", "opbench")
_MOST_GAP = 0.15


def replayed(model: str, **options: Any) -> tuple[list[Result], int]:
    """The results of a model's recorded calls, and the bytes of their suite."""
    with tempfile.TemporaryDirectory() as folder:
        recording = [*_OPBENCH, "record", model, "-o", folder]
        subprocess.run(recording, check=True, stdout=subprocess.DEVNULL)
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        return opbench.run(folder, **options).results, size


def share_row(model: str) -> list[str]:
    results, size = replayed(f"{_FILE}:{model}")
    timed = [result for result in results if result.status == "ok"]
    whole, total = results[0].model_us, sum(total_us(result) or 0 for result in timed)
    share = total / whole if whole else 0
    return [
        model,
        f"{sum(result.count or 0 for result in results):,}",
        *(str(len(each)) for each in (results, timed)),
        show_bytes(size),
        *map(show_time, (whole, total)),
        f"{share:.0%}",
        "met" if len(timed) == len(results) and abs(share - 1) <= _MOST_GAP else "MISSED",
    ]


def time_a_gate(model: str, base: str, head: str) -> None:
    started = time.monotonic()
    sides = ["--base", f"python:{base}", "--head", f"python:{head}"]
    code = subprocess.run([*_OPBENCH, "gate", f"{_FILE}:{model}", *sides]).returncode
    print(f"{model}: the gate took {time.monotonic() - started:.0f} s, and exited with {code}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument(
        "--gate", nargs=2, metavar="PYTHON", help="Time a gate between two interpreters instead."
    )
    given = parser.parse_args()
    if given.gate:
        for model in given.models:
            time_a_gate(model, *given.gate)
    else:
        print(grid(HEADINGS, list(map(share_row, given.models)), numeric=range(1, 8)))


if __name__ == "__main__":
    main()
