"""Fifty real workloads of about 2 us to 10 ms, and slowdowns planted in them as more of the same.

A call runs its operator ten times. An eleventh is a 10% slowdown, and fifty on one call in 20 make
that call five times slower. `plants.json`, beside this file, says which workloads get what.
"""

import itertools
import json
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from opbench import kernels

REPEATS = 10
PLANTS = {"2%": 1.02, "4%": 1.04, "10%": 1.1, "20%": 1.2}
RARE_PLANTS = ("periodic", "random")

Call = Callable[[], object]


def _negative(n: int) -> Call:
    return partial(np.negative, np.ones(n, np.float32), np.empty(n, np.float32))


def _quantize(n: int) -> Call:
    x, scales = torch.randn(4, n).numpy(), np.full(4, 0.1)
    return partial(kernels.quantize_per_channel, x, scales, np.zeros(4, int), 0, "qint8")


def _conv2d(n: int) -> Call:
    return partial(functional.conv2d, torch.randn(1, 16, n, n), torch.randn(16, 16, 3, 3))


OPERATORS: dict[str, tuple[Callable[[int], Call], list[int]]] = {
    "negative": (_negative, [8, 512, 4096, 65536, 1048576]),
    "quantize": (_quantize, [16, 1024, 16384, 131072, 1048576]),
    "observe": (
        lambda n: partial(kernels.HistogramObserver(), torch.randn(n).numpy()),
        [64, 8192, 65536, 262144, 524288],
    ),
    "add": (
        lambda n: partial(torch.add, torch.randn(n), torch.randn(n)),
        [4, 2048, 32768, 262144, 1048576],
    ),
    "sum": (lambda n: partial(torch.sum, torch.randn(n)), [4, 4096, 65536, 524288, 4194304]),
    "matmul": (
        lambda n: partial(torch.mm, torch.randn(n, n), torch.randn(n, n)),
        [4, 24, 64, 160, 256],
    ),
    "softmax": (lambda n: partial(torch.softmax, torch.randn(n, 64), -1), [1, 16, 128, 1024, 8192]),
    "layer_norm": (
        lambda n: partial(functional.layer_norm, torch.randn(n, 256), [256]),
        [1, 8, 64, 512, 2048],
    ),
    "conv2d": (_conv2d, [4, 12, 28, 56, 112]),
    "sort": (lambda n: partial(torch.sort, torch.randn(n)), [4, 64, 512, 2048, 16384]),
}
WORKLOADS = [(name, size) for name, (_, sizes) in OPERATORS.items() for size in sizes]


def make(name: str, size: int, usual: int = REPEATS) -> Call:
    operator = OPERATORS[name][0](size)
    plants = Path(__file__).with_name("plants.json")
    plant = json.loads(plants.read_text()).get(f"{name}{size}") if plants.exists() else None
    # Every workload reads its repeats from a list, so a plant adds no bookkeeping of its own.
    repeats = [range(round(usual * PLANTS.get(plant or "", 1)))] * 2000
    if plant in RARE_PLANTS:
        repeats[19::20] = [range(5 * usual)] * 100
    if plant == "random":
        random.SystemRandom().shuffle(repeats)
    turns = itertools.cycle(repeats)

    def call() -> None:
        for _ in next(turns):
            operator()

    return call
