"""Trials of `opbench gate` and `opbench compare`, through the command line."""

import itertools
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import opbench

SUITE = Path(__file__).with_name("suite")

Plants = dict[str, str]


@dataclass
class Outcome:
    """The verdicts of one comparison, by workload."""

    verdicts: dict[str, str]
    plants: Plants = field(default_factory=dict)
    seconds: float = 0
    covered: int = 0  # intervals that hold 1, where nothing is planted


def copy_of_suite(scratch: Path, name: str, plants: Plants) -> Path:
    side = scratch / name
    shutil.copytree(SUITE, side, dirs_exist_ok=True)
    (side / "plants.json").write_text(json.dumps(plants))
    return side


def gate(scratch: Path, plants: Plants, flags: Sequence[str] = ()) -> Outcome:
    base, head = copy_of_suite(scratch, "base", {}), copy_of_suite(scratch, "head", plants)
    started = time.monotonic()
    printed = _opbench("gate", ".", f"--base=dir:{base}", f"--head=dir:{head}", *flags)
    comparison = opbench.Comparison.model_validate_json(printed)
    return _outcome(comparison, plants, time.monotonic() - started)


def stored_run(scratch: Path, plants: Plants, flags: Sequence[str] = ()) -> opbench.Report:
    side = copy_of_suite(scratch, "head", plants)
    return opbench.Report.model_validate_json(_opbench("run", str(side), "-o", "/dev/null", *flags))


def compare_identical(reports: list[opbench.Report]) -> Iterator[Outcome]:
    for before, after in itertools.permutations(reports, 2):
        yield _outcome(opbench.compare(before, after), {})


def compare_stored(
    before: opbench.Report, after: opbench.Report, plants: Plants, threshold: str = "10%"
) -> Outcome:
    return _outcome(opbench.compare(before, after, threshold=threshold), plants)


def _opbench(*arguments: str) -> str:
    command = [sys.executable, "-m", "opbench", *arguments, "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1, 4):
        raise RuntimeError(done.stderr)
    return done.stdout


def _outcome(comparison: opbench.Comparison, plants: Plants, seconds: float = 0) -> Outcome:
    rows = {f"{row.params['op']}{row.params['size']}": row for row in comparison.rows}
    covered = sum((row.low or 2) <= 1 <= (row.high or 0) for row in rows.values())
    return Outcome({name: row.verdict for name, row in rows.items()}, plants, seconds, covered)
