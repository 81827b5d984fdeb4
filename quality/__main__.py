"""Runs the trials and prints a Markdown table, a row as soon as it is known."""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from . import ours, peers
from .load import neighbours
from .ours import Outcome
from .replay import Plant, load_recording, replay, save_recording
from .suite.workloads import OPERATORS, WORKLOADS
from .table import HEADINGS, report

NAMES = [f"{name}{size}" for name, size in WORKLOADS]
CONDITIONS = {"idle": False, "loaded": True}
# From 2 us to 10 ms. Rare slow calls are hardest to see in the slowest.
FIVE = [("negative", 8), ("softmax", 16), ("conv2d", 12), ("matmul", 160), ("sort", 16384)]
FIVE_NAMES = [f"{name}{size}" for name, size in FIVE]

SWEPT = ("exp", "sqrt", "sort", "cumsum", "tanh")

_GATES_FOR_A_RECORDING = 5


@dataclass
class Trials:
    scratch: Path
    quick: bool
    upgrades: list[tuple[str, str]]
    gates: dict[str, list[Outcome]] = field(default_factory=lambda: {it: [] for it in CONDITIONS})


def identical_trials(trials: Trials) -> None:
    for condition, is_loaded in CONDITIONS.items():
        with neighbours(is_loaded):
            gates = [ours.gate(trials.scratch, {}) for _ in range(1 if trials.quick else 5)]
        report(f"gate, identical, {condition}", gates)
        cases = [own for gate in gates for own in gate.pairs.values()]
        leans = [statistics.fmean(typical for typical, _ in own) / 1000 for own in cases]
        above, below = sum(it > 0 for it in leans), sum(it < 0 for it in leans)
        middle = f"{statistics.median(leans):+.2%}"
        print(f"| head is above base in {above} cases, below in {below}; median {middle} |")
        trials.gates[condition] += gates


def planted_trials(trials: Trials) -> None:
    order = random.Random(0).sample(NAMES, len(NAMES))
    fives = (dict.fromkeys(order[start : start + 5], "10%") for start in range(0, len(order), 5))
    for (condition, is_loaded), first in zip(CONDITIONS.items(), (0, 1), strict=True):
        rare = {name: ("random", "periodic")[(first + i) % 2] for i, name in enumerate(FIVE_NAMES)}
        with neighbours(is_loaded):
            gates = [
                ours.gate(trials.scratch, next(fives)) for _ in range(1 if trials.quick else 3)
            ]
            report(f"gate, 10% in 5 of 50, {condition}", gates)
            gates.append(ours.gate(trials.scratch, rare))
            report(f"gate, 1 call in 20 in 5 of 50, {condition}", gates[-1:])
        trials.gates[condition] += gates


def fine_trials(trials: Trials) -> None:
    """Twice the threshold is one more of 25 or 50 repeats, so the largest sizes are left out."""
    cases = [(name, size) for name, (_, sizes) in OPERATORS.items() for size in sizes[:3]]
    config = trials.scratch / "fine.yaml"
    for threshold, plant, repeats in (("2%", "4%", 25), ("1%", "2%", 50)):
        rows = [{"op": name, "size": size, "repeats": repeats} for name, size in cases]
        config.write_text(f"Work: {{rows: {rows}}}")
        flags = [f"--config={config}", f"--threshold={threshold}"]
        gates = [ours.gate(trials.scratch, {}, flags) for _ in range(1 if trials.quick else 2)]
        report(f"gate at {threshold}, identical", gates)
        thirds = [cases[start::3] for start in range(1 if trials.quick else 3)]
        plans = [{f"{name}{size}": plant for name, size in third} for third in thirds]
        gates = [ours.gate(trials.scratch, plants, flags) for plants in plans]
        report(f"gate at {threshold}, {plant} in 10 of 30", gates)


def broad_trials(trials: Trials) -> None:
    """Real changes move many cases at once."""

    def gate(count: int, rest: str | None, slower: int) -> Outcome:
        sizes = [64 * (index + 1) for index in range(count // len(SWEPT))]
        names = [f"{op}{size}" for op in SWEPT for size in sizes]
        plants = dict.fromkeys(names, rest) if rest else {}
        plants |= dict.fromkeys(random.Random(count).sample(names, slower), "25%")
        flags = [f"--set=op={','.join(SWEPT)}", f"--set=size={','.join(map(str, sizes))}"]
        return ours.gate(trials.scratch, plants, flags, ours.BROAD_SUITE)

    for count in (50,) if trials.quick else (50, 200, 500):
        report(f"gate, 25% in 1 of {count}", [gate(count, None, 1)])
        report(f"gate, 25% in 1 of {count}, the rest 30% faster", [gate(count, "faster", 1)])
    count = 50 if trials.quick else 240
    report(f"gate, 25% in all {count}", [gate(count, None, count)])


def upgrade_trials(trials: Trials) -> None:
    """Nobody planted these slowdowns, so it shows whether the verdicts repeat."""
    for base, head in trials.upgrades:
        for _ in range(1 if trials.quick else 3):
            sides = [f"--base=python:{base}", f"--head=python:{head}"]
            gate = ours.gate_command("--tag-filter=float", *sides)
            old, new = (it.environment["versions"]["torch"] for it in (gate.before, gate.after))
            undecided = [row.ratio or 0 for row in gate.rows if row.verdict == "inconclusive"]
            seconds = sum(each.seconds for each in gate.passes)
            print(
                f"\ntorch {old} to {new}: exit {gate.exit_code}; {dict(gate.counts())}; undecided "
                f"up to {max(undecided, default=0):.2f}x; {seconds:.0f} s",
                flush=True,
            )


def replayed_trials(trials: Trials) -> None:
    """The pairs are those that this run measured, or else the ones that are kept."""
    runs, few = (1000, 20) if trials.quick else (10_000, 200)
    same, slower, faster = Plant(), Plant(1.25), Plant(0.7)
    plans = {
        "identical, 50 cases": ([same] * 50, runs),
        "identical, 500 cases": ([same] * 500, runs // 5),
        "10% in 5 of 50": ([Plant(1.1)] * 5 + [same] * 45, 5 * few),
        "25% in 1 of 500": ([slower] + [same] * 499, few),
        "25% in 1 of 500, the rest 30% faster": ([slower] + [faster] * 499, few),
        "25% in all 240": ([slower] * 240, few),
    }
    for condition, gates in trials.gates.items():
        if len(gates) >= _GATES_FOR_A_RECORDING:
            save_recording(condition, gates)
    for condition in (*trials.gates, "noisy"):  # The last is from a noisier machine, under load.
        recording, chance = load_recording(condition), random.Random(0)
        for title, (plants, count) in plans.items():
            replays = (replay(recording, plants, chance).as_outcome(plants) for _ in range(count))
            report(f"replayed, {title}, {condition}", replays)


def compare_trials(trials: Trials) -> None:
    scratch, quick = trials.scratch, trials.quick
    plants = dict.fromkeys(NAMES, "20%")
    for condition, is_loaded in CONDITIONS.items():
        with neighbours(is_loaded):
            clean = [ours.stored_run(scratch, {}) for _ in range(2 if quick else 4)]
            slow = ours.stored_run(scratch, plants)
        identical = list(ours.compare_identical(clean))
        covered = sum(each.covered for each in identical) / (len(identical) * len(NAMES))
        report(f"compare, identical, {condition} ({covered:.0%} of intervals hold 1)", identical)
        report(f"compare, 20%, {condition}", (ours.compare_stored(r, slow, plants) for r in clean))


def peer_trials(trials: Trials) -> None:
    scratch, quick = trials.scratch, trials.quick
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
        "replayed": replayed_trials,
        "fine": fine_trials,
        "broad": broad_trials,
        "upgrade": upgrade_trials,
        "compare": compare_trials,
        "peers": peer_trials,
    }
    parser = argparse.ArgumentParser(prog="python -m quality", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one run of each trial, for tuning")
    parser.add_argument("--only", choices=parts, action="append", help="run just this part")
    parser.add_argument(
        "--upgrade",
        nargs=2,
        metavar=("OLD", "NEW"),
        action="append",
        default=[],
        help="two interpreters with different versions of torch",
    )
    arguments = parser.parse_args()
    print(f"| {HEADINGS} |\n|{' --- |' * (HEADINGS.count('|') + 1)}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch), arguments.quick, arguments.upgrade)
        for name in arguments.only or parts:
            print(f"running the {name} trials", file=sys.stderr)
            parts[name](trials)


if __name__ == "__main__":
    main()
