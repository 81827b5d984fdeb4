"""Runs the gate's own stopping rule on recorded pairs of processes, many thousands of times."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from opbench.analysis.paired import ProcessPair
from opbench.analysis.sequential import PAIRS_PER_PASS, Evidence, StoppingRule

RECORDINGS = Path(__file__).with_name("recorded")

_THRESHOLD = 0.05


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
    def passes(self) -> bool:
        return not any(it.verdict == "slower" or it.is_probably_slower for it in self.evidence)


def load_recording(name: str) -> Recording:
    return Recording.model_validate_json((RECORDINGS / f"{name}.json").read_bytes())


def replay(
    recording: Recording,
    plants: Sequence[Plant],
    chance: random.Random,
    budget: float | None = None,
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
            rule.record(index, _THRESHOLD, pairs, recording.case_seconds)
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
