"""Trials of `opbench gate` and `opbench compare`, through the command line."""

import itertools
import json
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import opbench
from opbench.analysis.paired import typical_log_ratio
from opbench.analysis.sequential import PAIRS_PER_PASS
from opbench.report.comparison import Pass
from opbench.report.model import Identified, ProcessSamples

SUITE = Path(__file__).with_name("suite")
BROAD_SUITE = Path(__file__).with_name("broad")

Plants = dict[str, str]


@dataclass
class Outcome:
    """The verdicts of one comparison, by workload."""

    verdicts: dict[str, str]
    plants: Plants = field(default_factory=dict)
    seconds: float = 0
    covered: int = 0  # intervals that hold 1, where nothing is planted
    exit_code: int | None = None
    passes: list[Pass] = field(default_factory=list)
    pairs: dict[str, list[tuple[int, int]]] = field(default_factory=dict)  # as a Recording has them


def copy_of_suite(scratch: Path, name: str, plants: Plants, suite: Path = SUITE) -> Path:
    side = scratch / suite.name / name if suite != SUITE else scratch / name
    shutil.copytree(suite, side, dirs_exist_ok=True)
    (side / "plants.json").write_text(json.dumps(plants))
    return side


def gate(scratch: Path, plants: Plants, flags: Sequence[str] = (), suite: Path = SUITE) -> Outcome:
    base, head = (copy_of_suite(scratch, *it, suite) for it in (("base", {}), ("head", plants)))
    saved, started = scratch / "reports", time.monotonic()
    sides = [f"--base=dir:{base}", f"--head=dir:{head}", f"--save-reports={saved}"]
    comparison = gate_command(".", *sides, *flags)
    outcome = _outcome(comparison, plants, time.monotonic() - started)
    outcome.passes = comparison.passes
    for pair in zip(
        *(opbench.load(saved / f"{it}.json").results for it in ("base", "head")), strict=True
    ):
        if (name := _name_of(pair[0])) not in plants:
            # Later passes hold only the cases that looked odd, so they would be no fair sample.
            screening = zip(*(result.samples[:PAIRS_PER_PASS] for result in pair), strict=True)
            outcome.pairs[name] = [_in_thousandths(*processes) for processes in screening]
    return outcome


def gate_command(*arguments: str) -> opbench.Comparison:
    return opbench.Comparison.model_validate_json(_opbench("gate", *arguments))


def _in_thousandths(base: ProcessSamples, head: ProcessSamples) -> tuple[int, int]:
    assert base.mean_us and head.mean_us
    typical, mean = typical_log_ratio(base.us, head.us), math.log(head.mean_us / base.mean_us)
    return round(1000 * typical), round(1000 * mean)


def _name_of(case: Identified) -> str:
    return f"{case.params['op']}{case.params['size']}"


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
    if done.returncode not in (0, 1, 3, 4):
        raise RuntimeError(done.stderr)
    return done.stdout


def _outcome(comparison: opbench.Comparison, plants: Plants, seconds: float = 0) -> Outcome:
    rows = {_name_of(row): row for row in comparison.rows}
    covered = sum((row.low or 2) <= 1 <= (row.high or 0) for row in rows.values())
    return Outcome(
        {name: row.verdict for name, row in rows.items()},
        plants,
        seconds,
        covered,
        comparison.exit_code,
    )
