"""How many planted regressions a gate fails and places, and how many harmless edits it fails."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from opbench.cli.gate import parse_gate_options
from opbench.gate.run_gate import GateFiles, run_gate
from opbench.measure.listener import Listener
from opbench.report.comparison import Comparison, Row

PLANTED = Path(__file__).with_name("planted")


def gated(file: str, sides: tuple[str | None, ...] = (None, None), **flags: Any) -> Comparison:
    """Time is not what is tried here, so it gets a wide threshold and no budget."""
    flags |= {"head_env": ["CHANGED=1"], "budget": 0}
    options = parse_gate_options(sides[0], sides[1], (Path(file),), "10000%", **flags)
    return run_gate(options, GateFiles(), Listener())


def is_planted(file: Path, row: Row) -> list[bool]:
    """For each line that its causes name, in their order."""
    lines, text = file.read_text().splitlines(), " ".join(cause.text for cause in row.why)
    numbers = re.findall(rf"{re.escape(file.name)}:(\d+)", text)
    return [lines[int(number) - 1].endswith("# planted") for number in numbers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="Names in quality/planted, such as memory.")
    parser.add_argument("--python", help="An interpreter that has another version of torch.")
    arguments = parser.parse_args()
    side = arguments.python and f"python:{os.path.abspath(arguments.python)}"
    os.chdir(PLANTED)
    for name in arguments.files:
        file, is_memory = PLANTED / f"{name}.py", name.startswith("memory")
        flag = {"memory_threshold": "10%"} if is_memory else {"compile_threshold": "1000%"}
        rows = gated(file.name, (side, side), **flag).rows
        failed = [row for row in rows if row.regressions]
        marks = {row.name: is_planted(file, row) for row in failed}
        first, some = (sum(map(it, marks.values())) for it in (lambda own: any(own[:1]), any))
        print(f"{name}: {len(failed)} of {len(rows)} fail the gate")
        print(f"  the planted line is named first for {first}, and at all for {some}")
        for row in rows:
            is_right = (
                row not in failed if "harmless" in name else marks.get(row.name, [])[:1] == [True]
            )
            if not is_right:
                print(f"  {row.name}: {row.reason}", *(cause.text for cause in row.why))


if __name__ == "__main__":
    main()
