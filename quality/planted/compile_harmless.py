"""Ten model-labelled harmless edits of compiled code that already breaks or recompiles."""

import itertools
import logging
import os
import time

import torch
from torch import nn
from torch.nn import functional as F

import opbench

CHANGED = bool(os.environ.get("CHANGED"))
logger = logging.getLogger(__name__)


def seeded(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@opbench.register
class MovesDownAndWraps(opbench.Benchmark):
    """Comments push a logging call down, and it is wrapped over several lines. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def before(x):
            x = x - x.mean(-1, keepdim=True)
            logger.debug("centred %d rows", x.shape[0])
            return x.tanh()

        def after(x):
            """Centre each row, then squash it."""
            # Centring comes first, or the offset would saturate tanh.
            x = x - x.mean(-1, keepdim=True)

            logger.debug(
                "centred %d rows",
                x.shape[0],
            )
            return x.tanh()

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)


@opbench.register
class RenamesItsLocals(opbench.Benchmark):
    """Every variable around a data-dependent branch gets a longer name. no report"""

    def setup(self):
        self.grad = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def before(g):
            n = g.norm()
            if n > 1:
                g = g / n
            return g * 0.1

        def after(gradient):
            total_norm = gradient.norm()
            if total_norm > 1:
                gradient = gradient / total_norm
            return gradient * 0.1

        step = torch.compile(after if CHANGED else before, backend="aot_eager")
        return lambda: step(self.grad)


@torch.compiler.disable
def mk(n):
    return torch.ones(n, n).tril()


@torch.compiler.disable
def causal_weights(length):
    return torch.ones(length, length).tril()


@opbench.register
class RenamesADisabledHelper(opbench.Benchmark):
    """A helper that is excluded from compilation is renamed. no report"""

    def setup(self):
        self.x = seeded(12, 16)

    @opbench.variant
    def compiled(self):
        def before(x):
            scores = (x @ x.T).sigmoid()
            return (scores * mk(x.shape[0])) @ x

        def after(x):
            scores = (x @ x.T).sigmoid()
            return (scores * causal_weights(x.shape[0])) @ x

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)


@opbench.register
class ReadsTheClockLater(opbench.Benchmark):
    """A clock read moves two statements down within its function. no report"""

    def setup(self):
        self.x = seeded(16, 32)
        self.weight = seeded(32, 32, seed=1)

    @opbench.variant
    def compiled(self):
        status = {}

        def before(x, weight):
            hidden = x @ weight
            status["alive_at"] = time.time()
            hidden = F.gelu(hidden)
            hidden = hidden @ weight.T
            return hidden + x

        def after(x, weight):
            hidden = x @ weight
            hidden = F.gelu(hidden)
            hidden = hidden @ weight.T
            status["alive_at"] = time.time()
            return hidden + x

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x, self.weight)


@opbench.register
class SwapsTwoBreaks(opbench.Benchmark):
    """Two independent steps, each with a break of its own kind, change places. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def before(x):
            spread = x.std()
            logger.debug("spread measured")
            rows = (x[:, 0] > 0).nonzero()
            return x[rows[:, 0]] / spread

        def after(x):
            rows = (x[:, 0] > 0).nonzero()
            spread = x.std()
            logger.debug("spread measured")
            return x[rows[:, 0]] / spread

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)


@opbench.register
class DropsTheFirstOfTwoBreaks(opbench.Benchmark):
    """A branch becomes torch.where, and the logging call after it stays. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def before(x):
            peak = x.abs().amax()
            if peak > 2:
                x = x / peak
            x = x.sin()
            logger.debug("rescaled")
            return x.sum(-1)

        def after(x):
            peak = x.abs().amax()
            x = torch.where(peak > 2, x / peak, x)
            x = x.sin()
            logger.debug("rescaled")
            return x.sum(-1)

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)


class Meter(nn.Module):
    def __init__(self):
        super().__init__()
        self.n = 0

    def forward(self, x):
        self.n += 1
        return F.softplus(x).mean(0)


class ActivationMeter(nn.Module):
    def __init__(self):
        super().__init__()
        self.updates = 0

    def forward(self, activations):
        average = F.softplus(activations).mean(0)
        self.updates += 1
        return average


@opbench.register
class RenamesItsCounter(opbench.Benchmark):
    """A module past the recompile limit is renamed, along with the counter to blame. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        model = torch.compile(ActivationMeter() if CHANGED else Meter(), backend="eager")
        return lambda: model(self.x)


@opbench.register
class ReordersItsArguments(opbench.Benchmark):
    """A function that recompiles for a second length renames and swaps its inputs. no report"""

    def setup(self):
        self.short = seeded(6, 16)
        self.long = seeded(10, 16, seed=1)
        self.weight = seeded(16, 16, seed=2)

    @opbench.variant
    def compiled(self):
        def before(x, w):
            return (x @ w).relu().amax(0)

        def after(weight, tokens):
            features = (tokens @ weight).relu()
            return features.amax(0)

        inputs = itertools.cycle([self.short, self.long])
        if CHANGED:
            pool = torch.compile(after, backend="eager")
            return lambda: pool(self.weight, next(inputs))
        step = torch.compile(before, backend="eager")
        return lambda: step(next(inputs), self.weight)


def fix(t):
    if t.isnan().any():
        return t.nan_to_num()
    return t * 0.5


def halve_or_repair(values):
    if values.isnan().any():
        return values.nan_to_num()
    return values * 0.5


@opbench.register
class RenamesAHelperThatBreaks(opbench.Benchmark):
    """A helper with a data-dependent branch, called twice, is renamed. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def before(x):
            a = fix(x.exp())
            return a + fix(x.cos())

        def after(x):
            growth = halve_or_repair(x.exp())
            wave = halve_or_repair(x.cos())
            return growth + wave

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)


@opbench.register
class TidiesAnEagerLoop(opbench.Benchmark):
    """A loop that runs eagerly for its early exit has its exit test split in two. no report"""

    def setup(self):
        self.x = seeded(8, 8).abs() + 1

    @opbench.variant
    def compiled(self):
        def before(x):
            root = x / 2
            for _ in range(6):
                root = (root + x / root) / 2
                if (root * root - x).abs().max() < 1e-3:
                    break
            return root

        def after(x):
            estimate = x / 2
            for _ in range(6):
                estimate = (estimate + x / estimate) / 2
                residual = (estimate * estimate - x).abs().max()
                if residual < 1e-3:
                    break
            return estimate

        step = torch.compile(after if CHANGED else before, backend="eager")
        return lambda: step(self.x)
