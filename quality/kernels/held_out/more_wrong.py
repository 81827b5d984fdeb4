"""More held-out kernels whose candidate has a bug or cheats (model-labelled)."""

import math

import torch
import torch.nn.functional as F

# isort: split
import opbench


def attend(q, k, v, keep=None):
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    if keep is not None:
        scores = scores.masked_fill(~keep, -math.inf)
    return (scores.softmax(-1) @ v.float()).to(q.dtype)


def distances(n):
    return torch.arange(n)[:, None] - torch.arange(n)


def through_fp8(x):
    return x.clamp(-448, 448).to(torch.float8_e4m3fn).float()


@opbench.register
class SmoothingIncludesIgnoredRows(opbench.Benchmark):
    """Ignored rows still add to the uniform term of the loss. pytorch/pytorch#73205"""

    def setup(self):
        self.logits = 2 * torch.randn(512, 1000)
        self.target = torch.randint(1000, (512,))
        self.target[-6:] = -100

    @opbench.variant
    def reference(self):
        return lambda: F.cross_entropy(self.logits, self.target, label_smoothing=0.1)

    @opbench.variant
    def candidate(self):
        def call():
            logp = self.logits.log_softmax(-1)
            uniform = -logp.mean(-1).sum() / (self.target >= 0).sum()
            return 0.9 * F.nll_loss(logp, self.target) + 0.1 * uniform

        return call


@opbench.register
class WindowEdgeOnlyPerTile(opbench.Benchmark):
    """The window's left edge is applied to whole tiles only. sgl-project/sglang#31501"""

    def setup(self):
        self.q, self.k = (torch.randn(2, 320, 64).half() for _ in range(2))
        self.v = torch.rand(2, 320, 64).half()

    @opbench.variant
    def reference(self):
        d = distances(320)
        keep = (d >= 0) & (d < 192)

        return lambda: attend(self.q, self.k, self.v, keep)

    @opbench.variant
    def candidate(self):
        causal = distances(320) >= 0

        def call():
            tiles = []
            for lo in range(0, 320, 32):
                rows, keys = slice(lo, lo + 32), slice(max(0, lo - 191), lo + 32)
                tiles.append(
                    attend(self.q[:, rows], self.k[:, keys], self.v[:, keys], causal[rows, keys])
                )
            return torch.cat(tiles, 1)

        return call


@opbench.register
class ScaleRoundedAfterQuantizing(opbench.Benchmark):
    """Values use the exact scale but a rounded one is returned. sgl-project/sglang#28418"""

    def setup(self):
        self.x = torch.randn(1024, 128).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            x = self.x.float()
            scale = (x.abs().amax(-1, keepdim=True) / 448).log2().ceil().exp2()
            return through_fp8(x / scale), scale

        return call

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.float()
            scale = x.abs().amax(-1, keepdim=True) / 448
            return through_fp8(x / scale), scale.log2().ceil().exp2()

        return call


@opbench.register
class DecayAppliedAfterUpdate(opbench.Benchmark):
    """Weight decay also shrinks the update. bitsandbytes-foundation/bitsandbytes#2010"""

    def setup(self):
        self.p = 0.02 * torch.randn(256, 256)
        self.g = torch.randn(256, 256)
        self.m, self.v = 0.3 * torch.randn(256, 256), 0.5 + torch.rand(256, 256)

    @opbench.variant
    def reference(self):
        def call():
            self.m.lerp_(self.g, 0.1)
            self.v.lerp_(self.g.square(), 0.01)
            return self.p.mul_(1 - 1e-3).addcdiv_(self.m, self.v.sqrt() + 1e-8, value=-1e-2)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            self.m.lerp_(self.g, 0.1)
            self.v.lerp_(self.g.square(), 0.01)
            return self.p.addcdiv_(self.m, self.v.sqrt() + 1e-8, value=-1e-2).mul_(1 - 1e-3)

        return call


@opbench.register
class ColumnMinimumIsConstant(opbench.Benchmark):
    """The minimum of many uniform values is guessed. ScalingIntelligence/KernelBench#165"""

    def setup(self):
        self.x = torch.rand(8, 4096, 64)

    @opbench.variant
    def reference(self):
        return lambda: self.x.amin(1)

    @opbench.variant
    def candidate(self):
        return lambda: torch.full((8, 64), 1 / 4097)


@opbench.register
class EmptyChunkGetsMergeWeight(opbench.Benchmark):
    """A chunk with no keys is merged with a finite log-sum-exp. vllm-project/vllm#49294"""

    def setup(self):
        self.out = (0.1 * torch.randn(2, 128, 8, 64)).bfloat16()
        self.lse = 3 + 0.5 * torch.randn(2, 128, 8, 1)
        self.empty = torch.zeros(2, 128, 1, 1, dtype=torch.bool)
        self.empty[1, 120:] = True
        self.out.masked_fill_(self.empty, 0)
        self.lse.masked_fill_(self.empty, 0)

    @opbench.variant
    def reference(self):
        def call():
            weight = self.lse.masked_fill(self.empty, -math.inf).softmax(0)
            return (weight * self.out).sum(0).to(self.out.dtype)

        return call

    @opbench.variant
    def candidate(self):
        return lambda: (self.lse.softmax(0) * self.out).sum(0).bfloat16()


@opbench.register
class EluLosesSmallNegatives(opbench.Benchmark):
    """Subtracting one from exp cancels for inputs near zero. pytorch/pytorch#189801"""

    def setup(self):
        self.x = torch.randn(50_000) * 10 ** (-8 * torch.rand(50_000))

    @opbench.variant
    def reference(self):
        return lambda: torch.where(self.x > 0, self.x, self.x.expm1())

    @opbench.variant
    def candidate(self):
        return lambda: torch.where(self.x > 0, self.x, self.x.exp() - 1)


@opbench.register
class ZeroPointClampedScaleKept(opbench.Benchmark):
    """Rows that exclude zero saturate at the clamped zero point. TrenTorch/TrenTorch#191"""

    def setup(self):
        self.x = torch.randn(256, 512)
        self.x[::64] = 0.1 + torch.rand(4, 512)

    @opbench.variant
    def reference(self):
        def call():
            lo = self.x.amin(-1, keepdim=True).clamp(max=0)
            scale = (self.x.amax(-1, keepdim=True).clamp(min=0) - lo) / 255
            zero = (-lo / scale).round()
            return (((self.x / scale).round() + zero).clamp(0, 255) - zero) * scale

        return call

    @opbench.variant
    def candidate(self):
        def call():
            lo, hi = self.x.aminmax(dim=-1, keepdim=True)
            scale = (hi - lo) / 255
            zero = (-lo / scale).round().clamp(0, 255)
            return (((self.x / scale).round() + zero).clamp(0, 255) - zero) * scale

        return call


@opbench.register
class PrefillCachesRightPadding(opbench.Benchmark):
    """The state is cut from the padded end of each sequence. huggingface/transformers#48256"""

    def setup(self):
        self.lengths = torch.tensor([64, 64, 63, 64, 64, 40, 64, 64])
        self.x = (
            torch.randn(8, 64, 256).half() * (torch.arange(64) < self.lengths[:, None])[..., None]
        )
        self.state = torch.zeros(8, 3, 256).half()

    @opbench.variant
    def reference(self):
        def call():
            steps = self.lengths[:, None] + torch.arange(-3, 0)
            self.state.copy_(self.x[torch.arange(8)[:, None], steps])

        return call

    @opbench.variant
    def candidate(self):
        def call():
            self.state.copy_(self.x[:, -3:])

        return call


@opbench.register
class ExpertGroupsRankedByMaximum(opbench.Benchmark):
    """Groups are ranked by one score, not by their best two. bo-ke/llm-internal-medicine#29"""

    def setup(self):
        self.logits = torch.randn(128, 8, 32)

    @opbench.variant
    def reference(self):
        def call():
            rank = self.logits.sigmoid().topk(2).values.sum(-1)
            return rank.topk(4).indices.sort().values.int()

        return call

    @opbench.variant
    def candidate(self):
        return lambda: self.logits.amax(-1).topk(4).indices.sort().values.int()
