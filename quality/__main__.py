"""Runs the trials and prints a Markdown table, a row as soon as it is known."""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from . import ours, peers
from .load import neighbours
from .ours import Outcome
from .suite.workloads import WORKLOADS

NAMES = [f"{name}{size}" for name, size in WORKLOADS]
CONDITIONS = {"idle": False, "loaded": True}
# From 2 us to 10 ms. Rare slow calls are hardest to see in the slowest.
FIVE = [("negative", 8), ("softmax", 16), ("conv2d", 12), ("matmul", 160), ("sort", 16384)]
FIVE_NAMES = [f"{name}{size}" for name, size in FIVE]

HEADINGS = "trial | runs | runs with a false alarm | false slower | false faster | inconclusive"
HEADINGS += " | caught | seconds a run, median (most) | missed"


def report(title: str, trials: Iterable[Outcome]) -> None:
    outcomes = list(trials)
    clean = [
        [v for name, v in each.verdicts.items() if name not in each.plants] for each in outcomes
    ]
    flat = [verdict for verdicts in clean for verdict in verdicts]
    planted = [(name, each.verdicts[name]) for each in outcomes for name in each.plants]
    missed = sorted({f"{name} ({verdict})" for name, verdict in planted if verdict != "slower"})
    seconds = [each.seconds for each in outcomes]
    cells = [
        title,
        str(len(outcomes)),
        str(sum("slower" in verdicts for verdicts in clean)) if flat else "-",
        *(
            share(flat.count(verdict), len(flat))
            for verdict in ("slower", "faster", "inconclusive")
        ),
        share(sum(verdict == "slower" for _, verdict in planted), len(planted)),
        f"{statistics.median(seconds):.0f} ({max(seconds):.0f})" if any(seconds) else "-",
        ", ".join(missed),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "-"


def identical_trials(scratch: Path, quick: bool) -> None:
    for condition, is_loaded in CONDITIONS.items():
        with neighbours(is_loaded):
            identical = (ours.gate(scratch, {}) for _ in range(1 if quick else 10))
            report(f"gate, identical, {condition}", identical)


def planted_trials(scratch: Path, quick: bool) -> None:
    order = random.Random(0).sample(NAMES, len(NAMES))
    fives = (dict.fromkeys(order[start : start + 5], "10%") for start in range(0, len(order), 5))
    for (condition, is_loaded), first in zip(CONDITIONS.items(), (0, 1), strict=True):
        rare = {name: ("random", "periodic")[(first + i) % 2] for i, name in enumerate(FIVE_NAMES)}
        with neighbours(is_loaded):
            planted = (ours.gate(scratch, next(fives)) for _ in range(1 if quick else 3))
            report(f"gate, 10% in 5 of 50, {condition}", planted)
            report(f"gate, 1 call in 20 in 5 of 50, {condition}", [ours.gate(scratch, rare)])


def compare_trials(scratch: Path, quick: bool) -> None:
    plants = dict.fromkeys(NAMES, "20%")
    for condition, is_loaded in CONDITIONS.items():
        with neighbours(is_loaded):
            clean = [ours.stored_run(scratch, {}) for _ in range(2 if quick else 4)]
            slow = ours.stored_run(scratch, plants)
        identical = list(ours.compare_identical(clean))
        covered = sum(each.covered for each in identical) / (len(identical) * len(NAMES))
        report(f"compare, identical, {condition} ({covered:.0%} of intervals hold 1)", identical)
        report(f"compare, 20%, {condition}", (ours.compare_stored(r, slow, plants) for r in clean))


def peer_trials(scratch: Path, quick: bool) -> None:
    config = scratch / "five.yaml"
    config.write_text(f"Work: {{rows: {[{'op': name, 'size': size} for name, size in FIVE]}}}")
    tools: dict[str, Callable[[ours.Plants], Outcome]] = {
        "opbench gate": partial(ours.gate, scratch, flags=[f"--config={config}"]),
        "pyperf": partial(peers.pyperf, scratch, FIVE),
        "pytest-benchmark, min": partial(peers.pytest_benchmark, scratch, FIVE, statistic="min"),
        "pytest-benchmark, mean": partial(peers.pytest_benchmark, scratch, FIVE, statistic="mean"),
    }
    if quick:
        del tools["pyperf"]
    plans = [{}, dict.fromkeys(FIVE_NAMES, "10%")]
    outcomes = [{name: tool(plants) for name, tool in tools.items()} for plants in plans]
    for name in tools:
        report(f"five cases, {name}", (each[name] for each in outcomes))


def main() -> None:
    parts = {
        "identical": identical_trials,
        "planted": planted_trials,
        "compare": compare_trials,
        "peers": peer_trials,
    }
    parser = argparse.ArgumentParser(prog="python -m quality", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of each trial, for tuning")
    parser.add_argument("--only", choices=parts, action="append", help="run just this part")
    arguments = parser.parse_args()
    print(f"| {HEADINGS} |\n|{' --- |' * (HEADINGS.count('|') + 1)}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only or parts:
            print(f"running the {name} trials", file=sys.stderr)
            parts[name](Path(scratch), arguments.quick)


if __name__ == "__main__":
    main()
