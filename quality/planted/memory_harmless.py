"""Ten model-labelled changes, switched on by setting CHANGED, that are not memory regressions."""

import collections
import functools
import itertools
import os

import numpy as np
import torch
from torch import nn

import opbench

CHANGED = bool(os.environ.get("CHANGED"))


def mlp(width, depth):
    layers = []
    for _ in range(depth):
        layers += [nn.Linear(width, width), nn.Tanh()]
    return nn.Sequential(*layers)


@opbench.register
class SmallCacheFillsUp(opbench.Benchmark):
    """A new cache grows for 48 calls and stops at 3% of the data. gammapy/gammapy#2524"""

    def setup(self):
        self.spectra = np.random.default_rng(0).random((2048, 1024))

    @opbench.variant
    def fold(self):
        serial = itertools.count()

        def response(observation):
            return np.hanning(1024)

        if CHANGED:
            response = functools.lru_cache(maxsize=48)(response)

        def call():
            return torch.from_numpy(self.spectra @ response(next(serial)))

        return call


@opbench.register
class LongerLossWindow(opbench.Benchmark):
    """The ring of recent losses holds 200 scalars, not 20. Lightning-AI/pytorch-lightning#9372"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(384, 3)
        self.x = torch.randn(16, 384)

    @opbench.variant
    def step(self):
        window = collections.deque(maxlen=200 if CHANGED else 20)

        def call():
            self.model.zero_grad()
            loss = self.model(self.x).square().mean()
            loss.backward()
            window.append(loss.detach().clone())
            return window[-1]

        return call


@opbench.register
class OtherOptimizerSameState(opbench.Benchmark):
    """Adam and AdamW both make the same state in their first step. pytorch/pytorch#44791"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(256, 2)
        self.x = torch.randn(16, 256)

    @opbench.variant
    def step(self):
        kind = torch.optim.AdamW if CHANGED else torch.optim.Adam
        optimizer = kind(self.model.parameters(), lr=0.0, weight_decay=0.0)

        def call():
            optimizer.zero_grad()
            loss = self.model(self.x).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        return call


@opbench.register
class StateMadeUpFront(opbench.Benchmark):
    """Optimizer state is made at construction, not in the first step. pytorch/pytorch#24960"""

    def setup(self):
        torch.manual_seed(0)
        self.grads = torch.randn(4, 256, 512)

    @opbench.variant
    def step(self):
        largest = {}
        if CHANGED:
            largest.update(enumerate(torch.zeros_like(grad) for grad in self.grads))

        def call():
            norms = []
            for i, grad in enumerate(self.grads):
                if i not in largest:
                    largest[i] = torch.zeros_like(grad)
                torch.maximum(largest[i].mul_(0.999), grad.abs(), out=largest[i])
                norms.append(largest[i].norm())
            return torch.stack(norms)

        return call


class Span:
    def __init__(self, name, parent=None):
        self.name = name
        self.children = []
        if parent is not None:
            parent.children.append(self)
        self.parent = parent if CHANGED else None


@opbench.register
class CollectableCycles(opbench.Benchmark):
    """Small trace records now form cycles, which the collector frees. numpy/numpy#13434"""

    def setup(self):
        self.rows = np.random.default_rng(0).random((32, 4096))

    @opbench.variant
    def rank(self):
        def call():
            trace = Span("rank")
            ordered = np.empty_like(self.rows)
            for i, row in enumerate(self.rows):
                Span(f"row {i}", trace)
                ordered[i] = np.sort(row)
            return torch.tensor(ordered[:, 2048])

        return call


class GatedBlock:
    def __init__(self, gate, up, down):
        self.gate, self.up, self.down = gate, up, down

    def activate(self, x):
        return nn.functional.silu(x @ self.gate) * (x @ self.up)

    def __call__(self, x):
        return self.activate(x) @ self.down


@opbench.register
class AllocationsMoveToClass(opbench.Benchmark):
    """The same temporaries come from other lines after a refactoring. no report"""

    def setup(self):
        torch.manual_seed(0)
        self.x = torch.randn(256, 64)
        self.gate = torch.randn(64, 1024) / 8
        self.up = torch.randn(64, 1024) / 8
        self.down = torch.randn(1024, 64) / 32

    @opbench.variant
    def forward(self):
        block = GatedBlock(self.gate, self.up, self.down)

        def call():
            if CHANGED:
                return block(self.x)
            hidden = nn.functional.silu(self.x @ self.gate) * (self.x @ self.up)
            return hidden @ self.down

        return call


@opbench.register
class ReplayBufferFillsLazily(opbench.Benchmark):
    """A ring of 300 frames is allocated slot by slot, not at once. DLR-RM/stable-baselines3#37"""

    def setup(self):
        self.screen = np.random.default_rng(0).random((16, 64, 64), dtype=np.float32)

    @opbench.variant
    def collect(self):
        slots = itertools.cycle(range(300))
        frames = [None] * 300 if CHANGED else np.ones((300, 64, 64), dtype=np.float32)

        def call():
            slot = next(slots)
            frames[slot] = np.sqrt(self.screen).mean(axis=0)
            return torch.from_numpy(frames[slot].sum(axis=0))

        return call


@opbench.register
class EpochStateClearedInPlace(opbench.Benchmark):
    """Both versions drop a metric's list every 50 calls. Lightning-AI/torchmetrics#2493"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(256, 3)
        self.x = torch.randn(16, 256)

    @opbench.variant
    def validate(self):
        state = {"predictions": []}

        def call():
            with torch.no_grad():
                prediction = self.model(self.x)
            state["predictions"].append(prediction)
            if len(state["predictions"]) == 50:
                if CHANGED:
                    state["predictions"].clear()
                else:
                    state["predictions"] = []
            return prediction.mean(0)

        return call


@opbench.register
class ExpandedMaskLooksLarge(opbench.Benchmark):
    """A mask becomes a huge broadcast view of its storage. huggingface/transformers#29413"""

    def setup(self):
        torch.manual_seed(0)
        self.scores = torch.randn(8, 128, 128)

    @opbench.variant
    def attend(self):
        mask = torch.full((1, 128, 128), -1e4).triu_(1)
        if CHANGED:
            mask = mask.expand(4096, -1, -1)

        def call():
            return (self.scores + mask[: len(self.scores)]).softmax(-1)

        return call


@opbench.register
class SameGrowthOnBothSides(opbench.Benchmark):
    """An exact metric stores all its scores in either version. Lightning-AI/torchmetrics#3294"""

    def setup(self):
        torch.manual_seed(0)
        self.features = torch.randn(256, 1024)
        self.head = torch.randn(1024, 8) / 32

    @opbench.variant
    def update(self):
        scores = []

        def store(logits):
            scores.append(torch.sigmoid(logits))

        def call():
            logits = self.features @ self.head
            if CHANGED:
                store(logits)
            else:
                scores.append(logits.sigmoid())
            return scores[-1].mean(0)

        return call
