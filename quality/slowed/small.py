"""Sixteen small slowdowns (1.1x to 1.5x), each modelled on a public performance report.

Each function sets up a case and returns the call to time. The call is the slowed version when the
working directory is named "head". small.json has the sources, and the causes, which are
model-labelled. The cases were written without sight of the probes.
"""

import copy
import gc
import mmap
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
import torch.nn.functional as F

import opbench

SLOWED = os.path.basename(os.getcwd()) == "head"
Call = Callable[[], object]


def policy_log_prob() -> Call:
    """A Gaussian policy now validates its distribution's arguments and samples."""
    obs, actions = torch.randn(256, 64), torch.randn(256, 16)
    w1, w2 = torch.randn(128, 64) / 8, torch.randn(32, 128) / 32

    def call() -> object:
        mean, log_std = F.linear(F.linear(obs, w1).relu(), w2).chunk(2, dim=-1)
        policy = torch.distributions.Normal(mean, log_std.exp(), validate_args=SLOWED)
        return policy.log_prob(actions).sum(-1)

    return call


def neighbour_features() -> Call:
    """Rows are gathered by advanced indexing instead of index_select."""
    table, weight = torch.randn(2000, 64), torch.randn(96, 64) / 8
    ids = torch.randint(0, 2000, (2048,))

    def call() -> object:
        rows = table[ids] if SLOWED else table.index_select(0, ids)
        return F.linear(rows, weight).relu_()

    return call


def pooled_stem() -> Call:
    """A contiguous() call takes a feature map out of channels-last before pooling."""
    x = torch.randn(2, 48, 32, 32).contiguous(memory_format=torch.channels_last)
    weight = (torch.randn(32, 48, 3, 3) / 20).contiguous(memory_format=torch.channels_last)

    def call() -> object:
        y = F.conv2d(x, weight, padding=1).relu_()
        if SLOWED:
            y = y.contiguous()
        return F.avg_pool2d(y, 2)

    return call


def normed_projection() -> Call:
    """RMS normalisation is computed in float64 and cast back."""
    x, weight = torch.randn(160, 256), torch.randn(128, 256) / 16
    dtype = torch.float64 if SLOWED else torch.float32

    def call() -> object:
        h = x.to(dtype)
        h = h * torch.rsqrt(h.square().mean(-1, keepdim=True) + 1e-6)
        return F.linear(h.to(x.dtype), weight)

    return call


def window_attention() -> Call:
    """Windows keep their own axis, so 5-D attention falls back to the math path."""
    x = torch.randn(2, 4, 49, 192)
    w_in, w_out = torch.randn(576, 192) / 14, torch.randn(192, 192) / 14

    def call() -> object:
        h = x if SLOWED else x.flatten(0, 1)
        qkv = F.linear(h, w_in).unflatten(-1, (12, 48)).transpose(-2, -3)
        q, k, v = qkv.chunk(3, dim=-3)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(-2, -3)
        return F.linear(mixed.reshape(x.shape), w_out)

    return call


def feed_forward() -> Call:
    """The fused GELU is replaced by its formula written out with erf."""
    x = torch.randn(128, 64)
    up, down = torch.randn(384, 64) / 8, torch.randn(64, 384) / 20

    def call() -> object:
        h = F.linear(x, up)
        h = 0.5 * h * (1.0 + torch.erf(h / 2**0.5)) if SLOWED else F.gelu(h)
        return F.linear(h, down)

    return call


def decode_steps() -> Call:
    """Each decoding step takes a deep copy of its settings instead of a shallow one."""
    logits = torch.randn(16, 2, 2000).unbind()
    defaults: dict[str, Any] = {
        "temperature": 0.8,
        "top_k": 20,
        "stop_ids": [0, 2, 13],
        "penalties": {"repeat": 1.0, "length": 1.0},
    }
    clone: Callable[[dict[str, Any]], dict[str, Any]] = copy.deepcopy if SLOWED else copy.copy

    def call() -> object:
        picks = []
        for step in logits:
            settings = clone(defaults)
            probs = (step / settings["temperature"]).softmax(-1)
            picks.append(probs.topk(settings["top_k"]).values)
        return torch.stack(picks)

    return call


@runtime_checkable
class _ArrayLike(Protocol):
    shape: Any
    dtype: Any


def collate_records() -> Call:
    """Collation tells arrays from scalars with a runtime-checkable Protocol."""
    records = [{"audio": torch.randn(48, 512), "label": i % 7} for i in range(16)]
    array_type: type = _ArrayLike if SLOWED else torch.Tensor

    def convert(value: Any) -> torch.Tensor:
        if isinstance(value, array_type):
            return torch.fft.rfft(value).abs()
        return torch.tensor(value)

    def call() -> object:
        return [torch.stack([convert(r[key]) for r in records]) for key in ("audio", "label")]

    return call


def linear_scores() -> Call:
    """A NumPy predictor now rejects NaN and infinity in its input."""
    x, weight = torch.randn(2048, 96).double().numpy(), torch.randn(96, 16).double().numpy()

    def call() -> object:
        features = np.asarray_chkfinite(x) if SLOWED else np.asarray(x)
        return features @ weight

    return call


def rollout() -> Call:
    """A simulator bounds its small action vectors with np.clip, not minimum and maximum."""
    actions = list(torch.randn(100, 8).double().numpy())
    dynamics = (torch.randn(8, 8) / 4).double().numpy()

    def call() -> object:
        state = np.zeros(8)
        for action in actions:
            if SLOWED:
                bounded = np.clip(action, -1.0, 1.0)
            else:
                bounded = np.minimum(np.maximum(action, -1.0), 1.0)
            state = 0.9 * state + 0.1 * np.tanh(dynamics @ state + bounded)
        return state

    return call


def conv_block() -> Call:
    """oneDNN is switched off around a convolution, which then runs the native kernel."""
    x, weight = torch.randn(2, 32, 28, 28), torch.randn(32, 32, 3, 3) / 17

    def call() -> object:
        backend: Any = torch.backends.mkldnn
        previous = backend.enabled
        backend.enabled = not SLOWED
        try:
            return F.conv2d(x, weight, padding=1).relu_()
        finally:
            backend.enabled = previous

    return call


def masked_weights() -> Call:
    """A lower mask value underflows in exp, sending MKL's vector math down its slow path."""
    q, k = torch.randn(256, 64) / 8, torch.randn(256, 64)
    mask = torch.zeros(256, 256)
    mask[:, -20:] = -1e4 if SLOWED else -50.0

    def call() -> object:
        weights = torch.addmm(mask, q, k.T).exp_()
        return weights / weights.sum(-1, keepdim=True)

    return call


def staged_batch() -> Call:
    """The staging buffer is mapped afresh for each batch instead of being reused."""
    images = torch.randint(0, 256, (128, 1024), dtype=torch.uint8)
    weight = torch.randn(320, 1024) / 32
    size = images.numel() * 4
    kept = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)

    def call() -> object:
        buffer = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) if SLOWED else kept
        batch = torch.frombuffer(buffer, dtype=torch.float32).view(images.shape)
        return F.linear(batch.copy_(images).div_(255), weight)

    return call


def batched_request() -> Call:
    """A server sleeps briefly before each batch to let late requests join it."""
    pending = [torch.randn(32, 512) for _ in range(8)]
    weight = torch.randn(512, 512) / 23

    def call() -> object:
        if SLOWED:
            time.sleep(0.0004)
        return F.linear(torch.cat(pending), weight).relu_()

    return call


def shard_scores() -> Call:
    """Shards go through a one-worker thread pool made for each call, not a plain loop."""
    shards = [torch.randn(48_000).double().numpy() for _ in range(4)]

    def score(shard: Any) -> float:
        return float(np.sin(shard).sum())

    def call() -> object:
        if SLOWED:
            with ThreadPoolExecutor(max_workers=1) as pool:
                return list(pool.map(score, shards))
        return list(map(score, shards))

    return call


def span_index() -> Call:
    """The cycle collector is no longer paused while many small containers are built."""
    starts = torch.randint(0, 10_000, (6000,)).tolist()

    def call() -> object:
        pause = gc.isenabled() and not SLOWED
        if pause:
            gc.disable()
        try:
            spans = [{"range": [start, start + 8], "tags": []} for start in starts]
            total = sum(max(span["range"]) - min(span["range"]) for span in spans)
            del spans
            return total
        finally:
            if pause:
                gc.enable()

    return call


@opbench.register
class Planted(opbench.Benchmark):
    def setup(self) -> None:
        self.call: Call = globals()[os.environ["PLANT"]]()

    @opbench.variant
    def only(self) -> Call:
        return self.call
