"""Any number of small NumPy workloads. `plants.json` changes how much work each one does."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

import opbench

REPEATS = {None: 20, "25%": 25, "faster": 14}

_PLANTS = json.loads(Path(__file__).with_name("plants.json").read_text())


@opbench.register
class Sweep(opbench.Benchmark):
    def setup(self, op: str, size: int) -> None:
        self.x = np.random.rand(size)
        self.operator = getattr(np, op)
        self.repeats = range(REPEATS[_PLANTS.get(f"{op}{size}")])

    @opbench.variant
    def only(self) -> Callable[[], object]:
        def call() -> object:
            for _ in self.repeats:
                output = self.operator(self.x)
            return output

        return call
