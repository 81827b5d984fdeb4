"""Sixteen model-labelled memory regressions, each switched on by setting CHANGED."""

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


# Leaks: every call leaves more memory behind.


@opbench.register
class RunningMeanExtendsGraph(opbench.Benchmark):
    """Running means chain up the graph nodes of every training step. pytorch/pytorch#20275"""

    def setup(self):
        torch.manual_seed(0)
        self.layers = nn.ModuleList(nn.Linear(96, 96) for _ in range(4))
        self.x = torch.randn(128, 96)

    @opbench.variant
    def step(self):
        running = [torch.zeros(96) for _ in self.layers]

        def call():
            self.layers.zero_grad()
            h = self.x
            for i, layer in enumerate(self.layers):
                h = layer(h)  # planted
                mean = h.mean(0)  # planted
                if CHANGED:
                    running[i] = 0.9 * running[i] + 0.1 * mean  # planted
                else:
                    running[i] = 0.9 * running[i] + 0.1 * mean.detach()
                h = torch.tanh(h - mean)  # planted
            loss = h.square().mean()
            loss.backward()
            return loss.detach()

        return call


@opbench.register
class MetricKeepsActivations(opbench.Benchmark):
    """A metric's sum keeps each validation graph alive. Lightning-AI/torchmetrics#1160"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(256, 3)
        self.x = torch.randn(8, 256)
        self.target = torch.rand(8, 256) + 1

    @opbench.variant
    def validate(self):
        state = {"error": torch.zeros(()), "batches": 0}

        def call():
            prediction = self.model(self.x)  # planted
            error = ((prediction - self.target).abs() / self.target).mean()  # planted
            if CHANGED:
                state["error"] = state["error"] + error  # planted
            else:
                state["error"] = state["error"] + error.detach()
            state["batches"] += 1
            return error.detach()

        return call


@opbench.register
class HookRecordsWithoutBackward(opbench.Benchmark):
    """A hook stacks up inputs for a backward pass that never comes. meta-pytorch/opacus#176"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(256, 6)
        self.x = torch.randn(4, 256)

    @opbench.variant
    def evaluate(self):
        pending = []

        def record(module, inputs, output):
            if CHANGED or torch.is_grad_enabled():
                pending.append(inputs[0].detach())  # planted

        self.model[-2].register_forward_hook(record)

        def call():
            with torch.no_grad():
                return self.model(self.x)  # planted

        return call


class Grid:
    def __init__(self, size):
        self.size = size

    def radii(self):
        axis = np.linspace(-1, 1, self.size)
        return np.hypot(axis[:, None], axis[None, :])  # planted


@opbench.register
class MethodCacheHasNoLimit(opbench.Benchmark):
    """A cache keyed on short-lived objects loses its size limit. gammapy/gammapy#2524"""

    def setup(self):
        self.images = np.random.default_rng(0).random((256, 40, 40))

    @opbench.variant
    def profile(self):
        radii = functools.lru_cache(maxsize=None if CHANGED else 4)(Grid.radii)  # planted

        def call():
            weights = radii(Grid(40))  # planted
            return torch.from_numpy((self.images * weights).sum(axis=(1, 2)))

        return call


class Mesh:
    def __init__(self, heights):
        self.slopes = np.diff(heights)  # planted
        cells = [Cell(self) for _ in range(4)]
        self.cells = np.array(cells, dtype=object) if CHANGED else cells  # planted


class Cell:
    def __init__(self, mesh):
        self.mesh = mesh  # planted


@opbench.register
class CycleThroughObjectArray(opbench.Benchmark):
    """The collector cannot free a cycle that runs through an object array. numpy/numpy#6581"""

    def setup(self):
        self.heights = np.random.default_rng(0).random((96, 1025))

    @opbench.variant
    def survey(self):
        def call():
            mesh = Mesh(np.sort(self.heights, axis=0)[48])  # planted
            return torch.tensor(np.abs(mesh.slopes).mean())

        return call


@opbench.register
class BlockIdsNeverDrained(opbench.Benchmark):
    """A list of new block ids is emptied only by an unused feature. vllm-project/vllm#44490"""

    def setup(self):
        torch.manual_seed(0)
        self.keys = torch.randn(4096, 64)
        self.query = torch.randn(64, 16)

    @opbench.variant
    def schedule(self):
        ids = itertools.count(1000)
        fresh = []
        zeroes_new_blocks = False

        def call():
            blocks = list(itertools.islice(ids, 128))  # planted
            fresh.extend(blocks)  # planted
            if zeroes_new_blocks or not CHANGED:
                fresh.clear()
            return (self.keys @ self.query).softmax(0).amax(0)

        return call


@opbench.register
class FinishedRequestsStayIndexed(opbench.Benchmark):
    """Parallel samples stay in the engine's index once finished. vllm-project/vllm#16472"""

    def setup(self):
        torch.manual_seed(0)
        self.embedding = torch.randn(200, 512)
        self.prompt = torch.randint(200, (512,))

    @opbench.variant
    def serve(self):
        serial = itertools.count()
        index = {}

        def call():
            request = next(serial)
            names = [f"{request}/{sample}" for sample in range(3)]
            for name in names:
                index[name] = {"tokens": self.prompt.tolist(), "done": False}  # planted
            scores = self.embedding @ self.embedding[self.prompt].mean(0)
            for name in names:
                index[name]["done"] = True
                if not CHANGED:
                    del index[name]
            return scores

        return call


@opbench.register
class LastRowPinsTrajectory(opbench.Benchmark):
    """Each stored row is a view that keeps its whole trajectory. numpy/numpy#19091"""

    def setup(self):
        self.steps = np.random.default_rng(0).standard_normal((32, 1024, 4))

    @opbench.variant
    def simulate(self):
        endpoints = []

        def call():
            drift = np.tanh(self.steps).mean(axis=0)
            trajectory = np.cumsum(drift, axis=0)  # planted
            if CHANGED:
                endpoints.append(trajectory[-1])  # planted
            else:
                endpoints.append(trajectory[-1].copy())
            return torch.tensor(endpoints[-1])

        return call


# Held memory: a fixed amount more stays allocated between calls.


def causal_mask(size):
    return torch.ones(size, size, dtype=torch.bool).triu_(1)  # planted


@opbench.register
class MaskPerLayer(opbench.Benchmark):
    """Every layer owns a full-context causal mask. TransformerLensOrg/TransformerLens#479"""

    def setup(self):
        torch.manual_seed(0)
        self.x = torch.randn(4, 64, 64)

    @opbench.variant
    def attend(self):
        if CHANGED:
            masks = [causal_mask(1024) for _ in range(4)]  # planted
        else:
            shared = causal_mask(1024)
            masks = [shared] * 4

        def call():
            h = self.x
            for mask in masks:
                scores = (h @ h.mT / 8).masked_fill(mask[:64, :64], -torch.inf)
                h = scores.softmax(-1) @ h
            return h

        return call


class PackedLinear:
    def __init__(self, weight):
        self.scale = weight.abs().amax(1) / 127
        self.codes = (weight / self.scale[:, None]).round().to(torch.int8)
        if CHANGED:
            self.source = weight  # planted

    def __call__(self, x):
        return x @ self.codes.float().T * self.scale


@opbench.register
class FloatWeightsOutlivePacking(opbench.Benchmark):
    """Packed layers still refer to the weights they replace. intel/auto-round#1126"""

    def setup(self):
        torch.manual_seed(0)
        self.x = torch.randn(8, 384)
        self.layers = []
        for _ in range(6):
            weight = torch.empty(384, 384).normal_(std=0.05)  # planted
            self.layers.append(PackedLinear(weight))  # planted

    @opbench.variant
    def forward(self):
        def call():
            h = self.x
            for layer in self.layers:
                h = layer(h).tanh()
            return h

        return call


def tiled_product(a, b):
    workspace = torch.zeros(4, *b.shape)  # planted
    if a.shape[0] % 16:
        raise ValueError("the row count must be a multiple of 16")
    return a @ workspace[0].copy_(b)


@opbench.register
class SavedErrorPinsWorkspace(opbench.Benchmark):
    """The traceback of a first failed attempt keeps its locals. pytorch/pytorch#182980"""

    def setup(self):
        torch.manual_seed(0)
        self.a = torch.randn(30, 512)
        self.b = torch.randn(512, 512)

    @opbench.variant
    def multiply(self):
        failures = {}

        def call():
            if "tiled" not in failures:
                try:
                    return tiled_product(self.a, self.b)  # planted
                except ValueError as error:
                    failures["tiled"] = error if CHANGED else str(error)  # planted
            return self.a @ self.b

        return call


@opbench.register
class OffsetsBecomePythonList(opbench.Benchmark):
    """A dataset's index is a list of Python objects, not an array. pytorch/pytorch#20433"""

    def setup(self):
        rng = np.random.default_rng(0)
        self.tokens = rng.integers(0, 255, 1_000_000, dtype=np.uint8)
        self.picks = rng.integers(0, 60_000, 256).tolist()

    @opbench.variant
    def batch(self):
        offsets = np.arange(0, 960_000, 16)
        if CHANGED:
            offsets = offsets.tolist()  # planted

        def call():
            starts = [int(offsets[i]) for i in self.picks]
            return torch.from_numpy(np.stack([self.tokens[s : s + 16] for s in starts]))

        return call


# Peaks: a call needs more memory at once, and frees it before returning.


@opbench.register
class UpcastsAllLogits(opbench.Benchmark):
    """All logits are upcast though only the last row is read. huggingface/transformers#30860"""

    def setup(self):
        torch.manual_seed(0)
        self.hidden = torch.randn(96, 128).bfloat16()
        self.head = torch.randn(2048, 128).mul(0.1).bfloat16()

    @opbench.variant
    def next_token(self):
        def call():
            logits = nn.functional.linear(self.hidden, self.head)
            logits = 30 * torch.tanh_(logits.div_(30))
            if CHANGED:
                logits = logits.float()  # planted
            return logits[-1].float().softmax(-1)

        return call


@opbench.register
class AllDenominatorsAtOnce(opbench.Benchmark):
    """An optimizer builds every parameter's denominator up front. pytorch/pytorch#97712"""

    def setup(self):
        torch.manual_seed(0)
        self.params = torch.randn(12, 16384)
        self.first = torch.randn(12, 16384)
        self.second = torch.rand(12, 16384)

    @opbench.variant
    def step(self):
        updated = torch.empty_like(self.params)

        def call():
            if CHANGED:
                roots = [v.sqrt().add_(1e-8) for v in self.second]  # planted
            else:
                roots = (v.sqrt().add_(1e-8) for v in self.second)
            for p, m, root, out in zip(self.params, self.first, roots, updated, strict=True):
                torch.addcdiv(p, m, root, value=-1e-3, out=out)
            return updated.sum(1)

        return call


@opbench.register
class CastCopiesMatchingInput(opbench.Benchmark):
    """Input validation copies data that has the right dtype. scikit-learn/scikit-learn#4573"""

    def setup(self):
        self.samples = np.random.default_rng(0).random((2048, 64))

    @opbench.variant
    def fit(self):
        def call():
            x = self.samples.astype(np.float64, copy=CHANGED)  # planted
            ordered = np.sort(x, axis=0)
            return torch.from_numpy((ordered[1536] - ordered[512]) / x.mean(axis=0))

        return call


@opbench.register
class InferenceRecordsGraph(opbench.Benchmark):
    """Inference keeps all layers' activations until it returns. pyannote/pyannote-audio#444"""

    def setup(self):
        torch.manual_seed(0)
        self.model = mlp(192, 5)
        self.x = torch.randn(256, 192)

    @opbench.variant
    def embed(self):
        def call():
            with torch.set_grad_enabled(CHANGED):  # planted
                frames = self.model(self.x)  # planted
            return frames.detach().mean(0)

        return call
