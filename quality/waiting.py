"""How long everyday gates take, beside the time that Python takes to import torch."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]

_LIBRARY = "def f(x):\n    for _ in range({}):\n        x = x * 1.01\n    return x * 0\n"
_LINE = ["timeit", "--setup=import torch, lib; x = torch.ones(1000)", "lib.f(x)"]
_SAME = ["--base=dir:old", "--head=dir:same"]
_HERE = [f"--base=dir:{REPOSITORY}", f"--head=dir:{REPOSITORY}", "--no-build"]
# Each has its command and the exit code that it should give.
GATES = {
    "one line, unchanged": ([*_LINE, *_SAME], 0),
    "one line, 30% slower, with its cause": ([*_LINE, "--base=dir:old", "--head=dir:slower"], 1),
    "one line, with --head-env": ([*_LINE, *_SAME, "--head-env=UNUSED=1"], 0),
    "--tag-filter float, unchanged": (["gate", "--tag-filter=float", *_HERE], 0),
    "a small GPT's decoding, unchanged": (["gate", "decoding.py:build", *_SAME], 0),
}


def seconds_of(arguments: list[str], folder: Path, wanted: int = 0) -> float:
    started = time.monotonic()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode != wanted:
        raise SystemExit(f"exit {done.returncode} of {arguments}:\n{done.stdout}{done.stderr}")
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=5, help="how many of each kind")
    count = parser.parse_args().gates
    print("| gate | seconds | imports of torch |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for side, steps in (("old", 9), ("same", 9), ("slower", 12)):
            (folder / side).mkdir()
            (folder / side / "lib.py").write_text(_LIBRARY.format(steps))
            shutil.copy(Path(__file__).with_name("planted") / "decoding.py", folder / side)
        for title, (arguments, code) in GATES.items():
            imports, gates = [], []
            for _ in range(count):
                imports.append(seconds_of(["-c", "import torch"], folder))
                gates.append(seconds_of(["-m", "opbench", *arguments], folder, code))
            unit, middle = statistics.median(imports), statistics.median(gates)
            spread = f"{middle:.1f} ({min(gates):.1f} to {max(gates):.1f})"
            print(f"| {title} | {spread} | {middle / unit:.1f}, of {unit:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
