"""Plants one cause of a slowdown at a time, gates it, and checks what the gate says of it."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from opbench.report.comparison import Cause, Row

from .ours import gate_command

SLOWED = Path(__file__).with_name("slowed")


class Plant(NamedTuple):
    name: str  # It is a function in its file.
    kind: str
    words: str  # The first cause is right if it has that kind and matches this pattern.
    head_env: str | None = None  # Without one, head's code is what differs.
    threads: int = 1
    also_true: tuple[str, ...] = ()  # The plant really brings causes of these kinds with it.
    file: str = "calls.py"
    source: str | None = None  # The public report that it imitates.


# The probes were designed with the first eleven in mind, and not for the others.
PLANTS = (
    Plant("onednn_isa", "implementation", "oneDNN.*sse41", "ONEDNN_MAX_CPU_ISA=SSE41"),
    Plant("aten_capability", "implementation", "set is DEFAULT", "ATEN_CPU_CAPABILITY=default"),
    Plant("added_copy", "operators", "aten::clone"),
    Plant("wider_dtype", "operators", "float64"),
    Plant("fresh_allocations", "memory", "page faults"),
    Plant("lost_thread", "threads", "1 thread", "OMP_NUM_THREADS=1", threads=2),
    Plant("python_work", "python", "validate"),
    Plant("slower_loop", "implementation", "libloop"),
    Plant("lock", "threads", "waits"),
    Plant("onednn_off", "implementation", "in place of aten::mkldnn|only base uses oneDNN"),
    Plant("row_by_row", "operators", "256 calls", also_true=("python",)),
    Plant("attention_backend", "implementation", "attention", also_true=("operators", "memory")),
    Plant("cache_misses", "operators", "aten::gather"),
    Plant("numpy_simd", "implementation", "NPY_", "NPY_DISABLE_CPU_FEATURES=X86_V3 X86_V4"),
    Plant("system_calls", "implementation", "libc|operating system", also_true=("python",)),
    Plant("garbage_collection", "collector", "garbage"),
)
SMALL_PLANTS = tuple(
    Plant(**each, file="small.py") for each in json.loads((SLOWED / "small.json").read_text())
)


def gate(plant: Plant) -> Row:
    os.environ["PLANT"] = plant.name
    head = (
        ["--head=dir:base", f"--head-env={plant.head_env}"]
        if plant.head_env
        else ["--head=dir:head"]
    )
    flags = ["--base=dir:base", *head, f"--threads={plant.threads}"]
    (row,) = gate_command(str(SLOWED / plant.file), *flags, "--allow-different-output").rows
    return row


def is_right(plant: Plant, cause: Cause) -> bool:
    return cause.kind == plant.kind and bool(re.search(plant.words, cause.text))


def is_false_fact(plant: Plant, cause: Cause) -> bool:
    is_hedged = cause.kind == "unknown" or re.search("perhaps|may or may not", cause.text)
    return not is_hedged and cause.kind not in (plant.kind, *plant.also_true)


def build_loops() -> None:
    for side, flags in (("base", []), ("head", ["-DSLOWED"])):
        Path(side).mkdir()
        command = ["c++", "-O1", "-shared", "-fPIC", *flags, "-o", f"{side}/libloop.so"]
        subprocess.run([*command, SLOWED / "loop.cpp"], check=True)


def try_out(chosen: list[Plant]) -> None:
    slower = right = false_facts = 0
    print("| planted | ratio | right | stated causes |\n| --- | --: | --- | --- |")
    for plant in chosen:
        row = gate(plant)
        is_named = bool(row.why) and is_right(plant, row.why[0])
        slower, right = slower + (row.verdict == "slower"), right + is_named
        false_facts += sum(is_false_fact(plant, cause) for cause in row.why)
        said = " ".join(f"`{cause.kind}`: {cause.text}" for cause in row.why)
        cells = [plant.name, f"{row.ratio or 0:.2f}", "yes" if is_named else "no"]
        cells.append(said or f"{row.verdict}: {row.reason}")
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n{slower} of {len(chosen)} were slower, and the true cause came first in {right}.")
    print(f"Wrong causes stated as fact: {false_facts}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [plant.name for plant in (*SMALL_PLANTS, *PLANTS)]
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="PLANT")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        build_loops()
        for group in (SMALL_PLANTS, PLANTS):
            if chosen := [plant for plant in group if plant.name in only]:
                try_out(chosen)


if __name__ == "__main__":
    main()
