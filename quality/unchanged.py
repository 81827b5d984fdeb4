"""How often a gate fails unchanged code for its output, its memory or its time to compile."""

import argparse
import os
import shutil
import tempfile
from collections import Counter
from contextlib import chdir
from dataclasses import replace

from opbench.gate import gate

from .regressions import PLANTED, gated


def outputs(gates: int = 100) -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for side in ("old", "new"):
            os.mkdir(side)
            shutil.copy(PLANTED / "unchanged_outputs.py", side)
        found = (gated("unchanged_outputs.py", sides=("old", "new")) for _ in range(gates))
        print("exit codes:", dict(Counter(each.exit_code for each in found)))


def memory(gates: int = 5) -> None:
    rows = [row for _ in range(gates) for row in gated("training.py", memory_threshold="10%").rows]
    print(Counter((it.metric, it.verdict) for row in rows for it in row.judgements[1:]))


def compile_time() -> None:
    for row in gated("compile_time.py", compile_threshold="20%").rows:
        found = row.judgements[-1]
        print(row.name, f"{(found.after or 0) / (found.before or 1):.2f}", found.verdict)


def main() -> None:
    trials = {each.__name__: each for each in (outputs, memory, compile_time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    gate.SCREENING = replace(gate.SCREENING, rounds=4, shortest_group=0)  # Time is not tried here.
    os.chdir(PLANTED)
    trials[parser.parse_args().trial]()


if __name__ == "__main__":
    main()
