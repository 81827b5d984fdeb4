"""Runs the gate's own stopping rule on recorded pairs of processes, many thousands of times."""

import math
import random
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from opbench import exit_codes
from opbench.analysis.paired import ProcessPair
from opbench.analysis.sequential import PAIRS_PER_PASS, Evidence, StoppingRule

from .ours import Outcome

RECORDINGS = Path(__file__).with_name("recorded")


class Recording(BaseModel):
    """Pairs of identical code, as the screening passes of real gates measured them."""

    starting_seconds: float  # A pass costs this much, whatever it measures.
    case_seconds: float
    # For each case and pair, these are the typical and the mean log ratio, in thousandths.
    pairs: dict[str, list[tuple[int, int]]]


class Plant(NamedTuple):
    typical: float = 1
    mean: float | None = None  # None means the same as the typical call.


@dataclass
class Replayed:
    evidence: list[Evidence]
    seconds: float

    @property
    def exit_code(self) -> int:
        if any(each.verdict == "slower" for each in self.evidence):
            return exit_codes.REGRESSION
        is_in_doubt = any(each.is_probably_slower for each in self.evidence)
        return exit_codes.UNDECIDED if is_in_doubt else exit_codes.OK

    def as_outcome(self, plants: Sequence[Plant]) -> Outcome:
        changed = {str(index): plant for index, plant in enumerate(plants) if plant != Plant()}
        return Outcome(
            {_name(index): each.verdict for index, each in enumerate(self.evidence)},
            {name: "faster" if it.typical < 1 else "slower" for name, it in changed.items()},
            self.seconds,
            exit_code=self.exit_code,
        )


_name = cache(str)  # Thousands of outcomes can then share their keys.


def load_recording(name: str) -> Recording:
    return Recording.model_validate_json((RECORDINGS / f"{name}.json").read_bytes())


def save_recording(name: str, gates: Sequence[Outcome]) -> None:
    pairs: dict[str, list[tuple[int, int]]] = {}
    for gate in gates:
        for case, own in gate.pairs.items():
            pairs.setdefault(case, []).extend(own)
    passes = [each for gate in gates for each in gate.passes]
    cost = statistics.linear_regression([it.cases for it in passes], [it.seconds for it in passes])
    recording = Recording(
        starting_seconds=round(cost.intercept, 2), case_seconds=round(cost.slope, 3), pairs=pairs
    )
    RECORDINGS.mkdir(exist_ok=True)
    text = recording.model_dump_json().replace("]],", "]],\n")
    (RECORDINGS / f"{name}.json").write_text(text + "\n")


def replay(
    recording: Recording,
    plants: Sequence[Plant],
    chance: random.Random,
    budget: float | None = None,
    threshold: float = 0.05,
) -> Replayed:
    """One gate, with a case for each plant. Larger suites use each recorded case several times."""
    recorded = chance.sample(list(recording.pairs.values()), len(recording.pairs))
    streams = [
        _stream(recorded[index % len(recorded)], plant, chance)
        for index, plant in enumerate(plants)
    ]
    rule: StoppingRule[int] = StoppingRule(budget)
    wanted, total = list(range(len(plants))), 0.0
    while wanted:
        for index in wanted:
            pairs = [next(streams[index]) for _ in range(PAIRS_PER_PASS)]
            rule.record(index, threshold, pairs, recording.case_seconds)
        rule.end_pass(seconds := recording.starting_seconds + len(wanted) * recording.case_seconds)
        wanted, total = rule.next_pass(), total + seconds
    return Replayed(list(filter(None, map(rule.evidence, range(len(plants))))), total)


def _stream(
    pairs: list[tuple[int, int]], plant: Plant, chance: random.Random
) -> Iterator[ProcessPair]:
    """The pairs in a new order. Both sides ran the same code, so either may play the head."""
    shifts = math.log(plant.typical), math.log(plant.mean or plant.typical)
    while True:
        for typical, mean in chance.sample(pairs, len(pairs)):
            unit = 0.001 if chance.getrandbits(1) else -0.001
            yield ProcessPair(shifts[0] + unit * typical, shifts[1] + unit * mean)
