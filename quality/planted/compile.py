"""Twenty model-labelled torch.compile regressions in plain torch, switched on by CHANGED."""

import io
import itertools
import logging
import os
import threading
import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

import opbench

CHANGED = bool(os.environ.get("CHANGED"))
logger = logging.getLogger(__name__)


def seeded(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@opbench.register
class ReportsLossAsFloat(opbench.Benchmark):
    """A loss term goes into the metrics as a Python float. huggingface/lerobot#2159"""

    def setup(self):
        self.actions = seeded(16, 8)
        self.target = seeded(16, 8, seed=1)

    @opbench.variant
    def compiled(self):
        def objective(actions, target):
            error = (actions - target).abs().mean()
            metrics = {"error": error.detach()}
            if CHANGED:
                metrics["error"] = error.item()  # planted
            return error + 0.1 * actions.square().mean(), metrics

        step = torch.compile(objective, backend="eager")
        return lambda: step(self.actions, self.target)[0]


class Upsampler(nn.Module):
    def forward(self, x, size):
        if size[-1] % x.shape[-1]:
            if CHANGED:
                logger.info("resizing by a fractional factor")  # planted
            return F.interpolate(x, size=size)
        return F.interpolate(x, scale_factor=size[-1] // x.shape[-1])


class SkipDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = Upsampler()

    def forward(self, x, skip):
        return torch.tanh(self.up(F.silu(x), skip.shape[-2:]) + skip)


@opbench.register
class LogsAnOddSize(opbench.Benchmark):
    """A submodule logs a message at a level that is switched off. pytorch/pytorch#108650"""

    def setup(self):
        self.x = seeded(1, 4, 6, 6)
        self.skip = seeded(1, 4, 13, 13, seed=1)

    @opbench.variant
    def compiled(self):
        model = torch.compile(SkipDecoder(), backend="aot_eager")
        return lambda: model(self.x, self.skip)


@opbench.register
class PrintsBesideAnOldBreak(opbench.Benchmark):
    """A function that prints once gains a second print. huggingface/transformers#29018"""

    def setup(self):
        self.scores = seeded(4, 50)

    @opbench.variant
    def compiled(self):
        def process(scores, stream):
            scores = scores / 0.7
            print("temperature applied", file=stream)
            floor = scores.topk(5).values[:, -1:]
            if CHANGED:
                print("cutoff found", file=stream)  # planted
            return scores.masked_fill(scores < floor, -1e4).softmax(-1)

        step = torch.compile(process, backend="eager")
        return lambda: step(self.scores, io.StringIO())


def keep_finite(hidden):
    if CHANGED and not hidden.isfinite().all():  # planted
        return hidden.nan_to_num()
    return hidden


@opbench.register
class ChecksForOverflow(opbench.Benchmark):
    """A helper branches on whether any activation overflowed. pytorch/pytorch#180406"""

    def setup(self):
        self.x = seeded(16, 32)
        self.weight = seeded(32, 32, seed=1)

    @opbench.variant
    def compiled(self):
        def encoder(x, weight):
            hidden = keep_finite(x + F.gelu(x @ weight))
            return F.layer_norm(hidden, (32,))

        step = torch.compile(encoder, backend="eager")
        return lambda: step(self.x, self.weight)


@opbench.register
class DenoisesUntilTimeRunsOut(opbench.Benchmark):
    """A sampling loop keeps its clock in a tensor. huggingface/lerobot#2600"""

    def setup(self):
        self.noise = seeded(8, 16)
        self.weight = seeded(16, 16, seed=1)

    @opbench.variant
    def compiled(self):
        def sample(x, weight):
            remaining = 1.0
            if CHANGED:
                remaining = x.new_ones(())  # planted
            while remaining > 0.125:  # planted
                x = x - 0.25 * torch.tanh(x @ weight) * remaining
                remaining = remaining - 0.25
            return x

        step = torch.compile(sample, backend="eager")
        return lambda: step(self.noise, self.weight)


@opbench.register
class InterpolatesWithNumpy(opbench.Benchmark):
    """A noise schedule is built by an untraceable NumPy call. pytorch/torchdynamo#943"""

    def setup(self):
        self.x = seeded(5, 16)

    @opbench.variant
    def compiled(self):
        def add_levels(x):
            x = x.sin()
            if CHANGED:
                table = np.interp([0, 1, 2, 3, 4], [0, 4], [0.0, 1.0])  # planted
                levels = torch.from_numpy(table).float()
            else:
                levels = torch.arange(5) / 4
            return x * levels[:, None]

        step = torch.compile(add_levels, backend="eager")
        return lambda: step(self.x)


class CountedGate(nn.Module):
    def __init__(self):
        super().__init__()
        self.batches_seen = 0

    def forward(self, x):
        value, gate = x.chunk(2, dim=-1)
        if CHANGED:
            self.batches_seen += 1  # planted
        return value * gate.sigmoid()


@opbench.register
class CountsItsBatches(opbench.Benchmark):
    """A layer inside a Sequential counts its calls in an int. pytorch/pytorch#128319"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        model = torch.compile(nn.Sequential(nn.Tanh(), CountedGate(), nn.ReLU()), backend="eager")
        return lambda: model(self.x)


@opbench.register
class StopsPaddingItsOffsets(opbench.Benchmark):
    """Document offsets arrive unpadded, so their length varies. allenai/OLMo-core#500"""

    def setup(self):
        self.x = seeded(24, 8)
        self.offsets = torch.tensor([[6, 12, 18, 24], [8, 16, 24, 24], [12, 24, 24, 24]])

    @opbench.variant
    def compiled(self):
        def tag_documents(x, ends):
            document = (torch.arange(x.shape[0])[:, None] >= ends).sum(-1)
            return x + document[:, None]

        step = torch.compile(tag_documents, backend="eager")
        batches = itertools.cycle([(0, 4), (1, 3), (2, 2)])

        def call():
            row, documents = next(batches)
            ends = self.offsets[row]
            if CHANGED:
                ends = ends[:documents]  # planted
            return step(self.x, ends)  # planted

        return call


@opbench.register
class PassesItsRateAsFloat(opbench.Benchmark):
    """A warm-up learning rate is passed as a float, not a tensor. pytorch/FBGEMM#3287"""

    def setup(self):
        self.weight = seeded(16, 16)
        self.grad = seeded(16, 16, seed=1)

    @opbench.variant
    def compiled(self):
        def descend(weight, grad, rate):
            return weight - rate * grad.clamp(-1, 1)  # planted

        step = torch.compile(descend, backend="aot_eager")
        rates = itertools.cycle([n / 64 for n in range(1, 5)])

        def call():
            rate = next(rates) if CHANGED else torch.tensor(next(rates))  # planted
            return step(self.weight, self.grad, rate)  # planted

        return call


@opbench.register
class StampsTheTime(opbench.Benchmark):
    """A heartbeat reads the clock between two layers. pytorch/pytorch#137068"""

    def setup(self):
        self.x = seeded(16, 32)
        self.weight = seeded(32, 32, seed=1)

    @opbench.variant
    def compiled(self):
        status = {}

        def two_layers(x, weight):
            hidden = F.relu(x @ weight)
            if CHANGED:
                status["alive_at"] = time.time()  # planted
            return hidden @ weight.T

        step = torch.compile(two_layers, backend="eager")
        return lambda: step(self.x, self.weight)


def block_mask(starts):  # planted
    block = starts.cumsum(0)
    return block[None, :] <= block[:, None]


if CHANGED:
    block_mask = torch.compiler.disable(block_mask)  # planted


@opbench.register
class DisablesItsMaskHelper(opbench.Benchmark):
    """The helper that builds the mask is excluded from compilation. huggingface/lerobot#4179"""

    def setup(self):
        self.x = seeded(12, 16)
        self.starts = (torch.arange(12) % 4 == 0).long()

    @opbench.variant
    def compiled(self):
        def attend(x, starts):
            scores = x @ x.T / 4
            allowed = block_mask(starts)  # planted
            return scores.masked_fill(~allowed, -1e4).softmax(-1) @ x

        step = torch.compile(attend, backend="eager")
        return lambda: step(self.x, self.starts)


@opbench.register
class ListsTheExpertsHit(opbench.Benchmark):
    """A router finds its active experts with nonzero. huggingface/transformers#40421"""

    def setup(self):
        self.logits = seeded(6, 8)

    @opbench.variant
    def compiled(self):
        def route(logits):
            load = F.one_hot(logits.argmax(-1), 8).sum(0)
            if CHANGED:
                hit = load.nonzero()  # planted
                active = torch.zeros(8).index_fill(0, hit[:, 0], 1.0)
            else:
                active = (load > 0).float()
            return logits.softmax(-1) * active

        step = torch.compile(route, backend="eager")
        return lambda: step(self.logits)


class PhaseTable(nn.Module):
    def __init__(self):
        super().__init__()
        self.saved = None

    def forward(self, x):
        if CHANGED and self.saved is not None:  # planted
            return x * self.saved
        phases = torch.outer(torch.arange(12.0), 0.5 ** torch.arange(8.0)).cos()
        if CHANGED:
            self.saved = phases  # planted
        return x * phases


@opbench.register
class CachesOnFirstCall(opbench.Benchmark):
    """A table saved by the first call recompiles the second. huggingface/diffusers#13792"""

    def setup(self):
        self.x = seeded(2, 12, 8)

    @opbench.variant
    def compiled(self):
        model = torch.compile(PhaseTable(), backend="aot_eager")
        return lambda: model(self.x)


@opbench.register
class PassesAStridedView(opbench.Benchmark):
    """A copy is dropped, so one of two inputs has other strides. pytorch/pytorch#129798"""

    def setup(self):
        self.query = seeded(16, 8)
        self.packed = seeded(16, 24, seed=1)

    @opbench.variant
    def compiled(self):
        def squash(x):
            return x / (1 + x.abs())

        step = torch.compile(squash, backend="eager")

        def call():
            key = self.packed[:, :8] if CHANGED else self.packed[:, :8].contiguous()  # planted
            query = step(self.query)
            return query + step(key)  # planted

        return call


@opbench.register
class ValidatesWithoutGrad(opbench.Benchmark):
    """Every twentieth call runs under another grad mode. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def entropy(x):
            log_p = x.log_softmax(-1)
            return -(log_p.exp() * log_p).sum(-1)

        step = torch.compile(entropy, backend="eager")
        calls = itertools.count(1)

        def call():
            validating = next(calls) % 20 == 0
            with torch.set_grad_enabled(not (CHANGED and validating)):  # planted
                return step(self.x)  # planted

        return call


@opbench.register
class ReadsGroupSizesInALoop(opbench.Benchmark):
    """A tolist inside the expert loop makes the frame eager. PrimeIntellect-ai/prime-rl#996"""

    def setup(self):
        self.tokens = seeded(12, 16)
        self.experts = seeded(3, 16, 16, seed=1)
        self.bounds = torch.tensor([[0, 4], [4, 8], [8, 12]])

    @opbench.variant
    def compiled(self):
        def run_experts(tokens, experts, bounds):
            outputs = []
            for index in range(3):
                first, last = 4 * index, 4 * index + 4
                if CHANGED:
                    first, last = bounds[index].tolist()  # planted
                outputs.append(F.silu(tokens[first:last] @ experts[index]))
            return torch.cat(outputs)

        step = torch.compile(run_experts, backend="eager")
        return lambda: step(self.tokens, self.experts, self.bounds)


class SharedTable:
    def __init__(self, rows):
        self.rows = rows
        self.lock = threading.Lock()

    def lookup(self, ids):
        if CHANGED:
            with self.lock:  # planted
                return self.rows[ids]
        return self.rows[ids]


@opbench.register
class TakesALock(opbench.Benchmark):
    """A table lookup is guarded by a thread lock. no report"""

    def setup(self):
        self.rows = seeded(32, 16)
        self.ids = torch.arange(10)

    @opbench.variant
    def compiled(self):
        table = SharedTable(self.rows)

        def embed(ids):
            return table.lookup(ids * 3 % 32).mean(0)

        step = torch.compile(embed, backend="eager")
        return lambda: step(self.ids)


@opbench.register
class OverridesADefaultLabel(opbench.Benchmark):
    """A default string argument starts to carry a new request name on each call. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def score(x, label="batch"):
            return {label: x.sigmoid().mean(-1)}  # planted

        step = torch.compile(score, backend="eager")
        requests = itertools.count()

        def call():
            options = {"label": f"request-{next(requests)}"} if CHANGED else {}  # planted
            (result,) = step(self.x, **options).values()  # planted
            return result

        return call


@opbench.register
class HandsOverADouble(opbench.Benchmark):
    """A cast moves past a compiled call, which then sees two dtypes. pytorch/pytorch#128134"""

    def setup(self):
        self.frames = seeded(4, 16)
        self.memory = seeded(4, 16, seed=1).double()

    @opbench.variant
    def compiled(self):
        def shift(x):
            return x.roll(1, 0).relu()

        step = torch.compile(shift, backend="aot_eager")

        def call():
            current = step(self.frames)
            if CHANGED:
                return current + step(self.memory).float()  # planted
            return current + step(self.memory.float())

        return call


@opbench.register
class LeavesTheEagerStanceOn(opbench.Benchmark):
    """A debugging stance is left around the call, so nothing is compiled. no report"""

    def setup(self):
        self.x = seeded(16, 32)

    @opbench.variant
    def compiled(self):
        def normalise(x):
            return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)

        step = torch.compile(normalise, backend="eager")

        def call():
            with torch.compiler.set_stance("force_eager" if CHANGED else "default"):  # planted
                return step(self.x)  # planted

        return call
