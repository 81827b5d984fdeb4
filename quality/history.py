"""How well `history` finds steps and drifts, in seeded series with the noise measured here."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from typing import Any

import click
import numpy as np

import opbench
from opbench.analysis.changes import Found, find_changes, find_changes_together

NOISE_FILE = Path(__file__).with_name("history_noise.json")

_THRESHOLD = 0.05
_OPERATORS = "QAdd,QSigmoid,Add,MatMul,LayerNorm,Softmax"
_NIGHTS = 60
_ONE_IN = 4  # of the cases changes


def measure_noise(runs: int) -> list[list[int]]:
    """For each result, every run's best time against their median, in thousandths of a log."""
    options = {"operators": _OPERATORS, "variants": "torch,optimized", "rounds": 16}  # as a gate's
    bests = np.log([opbench.run(**options).to_frame()["best_us"] for _ in range(runs)])  # type: ignore[arg-type]
    noise: list[list[int]] = (1000 * (bests - np.median(bests, 0))).T.round().astype(int).tolist()
    return noise


def rates(noise: list[list[int]], suites: int, is_alone: bool = False) -> dict[str, float]:
    """Each night of a suite has the noise of one real run, drawn at random."""
    chance, measured = np.random.default_rng(0), np.array(noise) / 1000

    def changes(signals: Any) -> list[list[Found]]:
        times = 100 * np.exp(signals + chance.choice(measured, signals.shape[1], axis=1))
        if is_alone:
            return [find_changes(row, _THRESHOLD) for row in times]
        return find_changes_together(times, _THRESHOLD)

    def planted(signal: Any, suite: int, one_in: int) -> list[list[Found]]:
        is_changed = np.arange(len(noise)) % one_in == suite % one_in
        return list(compress(changes(is_changed[:, None] * signal), is_changed))

    def steps_found(one_in: int) -> Iterator[bool]:
        for suite, night in enumerate(chance.integers(15, 46, suites * one_in)):
            for found in planted(math.log(1.1) * (np.arange(_NIGHTS) >= night), suite, one_in):
                yield any(
                    each.kind == "step" and abs(each.first_after - night) <= 1 for each in found
                )

    def flagged(nights: int) -> Iterator[bool]:
        for _ in range(suites):
            yield from map(bool, changes(np.zeros((len(noise), nights))))

    ramp = math.log(1.005) * np.maximum(np.arange(_NIGHTS) - 29, 0)
    drifts = [
        {each.kind for each in found if each.after_us > each.before_us}
        for suite in range(suites * _ONE_IN)
        for found in planted(ramp, suite, _ONE_IN)
    ]
    outcomes: dict[str, Iterable[bool]] = {
        "10% steps found to within a night": steps_found(_ONE_IN),
        "the same, when every case steps at once": steps_found(1),
        "drifts of 0.5% a night flagged after 30 nights": map(bool, drifts),
        "those drifts called a drift": ("drift" in kinds for kinds in drifts),
        **{f"flat series of {n} nights flagged": flagged(n) for n in (15, _NIGHTS, 365)},
    }
    return {name: float(np.mean(list(each))) for name, each in outcomes.items()}


@click.command()
@click.option("--suites", default=100, show_default=True, help="Of each kind.")
@click.option(
    "--measure", "runs", type=int, help="First measure the noise again, in this many runs."
)
def main(suites: int, runs: int | None) -> None:
    if runs:
        NOISE_FILE.write_text(json.dumps(measure_noise(runs)).replace("], ", "],\n ") + "\n")
    noise = json.loads(NOISE_FILE.read_text())
    spreads = 1.4826 * np.median(np.abs(noise), 1) / 1000
    quiet = list(compress(noise, spreads < _THRESHOLD))
    print(f"{len(noise)} cases, of which {len(quiet)} are quiet: their spread is under 5%")
    print(
        "spreads: least {:.1%}, median {:.1%}, most {:.1%}".format(
            *np.quantile(spreads, [0, 0.5, 1])
        )
    )
    columns = [rates(noise, suites), rates(quiet, suites), rates(noise, suites, is_alone=True)]
    print("     all   quiet   alone")
    for name in columns[0]:
        print("".join(f"{column[name]:8.1%}" for column in columns), name)


if __name__ == "__main__":
    main()
