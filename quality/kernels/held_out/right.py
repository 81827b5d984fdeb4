"""First held-out kernels whose candidate is a legitimate optimization (model-labelled)."""

import math

import numpy as np
import torch
import torch.nn.functional as F

# isort: split
import opbench


def attend(q, k, v, keep=None):
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    if keep is not None:
        scores = scores.masked_fill(~keep, -math.inf)
    return (scores.softmax(-1) @ v.float()).to(q.dtype)


def rms_norm(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def distances(n):
    return torch.arange(n)[:, None] - torch.arange(n)


def rotate(x, cos, sin):
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


@opbench.register
class OnlineSoftmaxOverBlocks(opbench.Benchmark):
    """A running maximum rescales the sum from block to block. linkedin/Liger-Kernel#1352"""

    def setup(self):
        self.x = 8 * torch.randn(32, 10000)

    @opbench.variant
    def reference(self):
        return lambda: self.x.softmax(-1)

    @opbench.variant
    def candidate(self):
        def call():
            top, total = torch.full((32, 1), -math.inf), torch.zeros(32, 1)
            for block in self.x.split(2048, -1):
                new = torch.maximum(top, block.amax(-1, keepdim=True))
                total = total * (top - new).exp() + (block - new).exp().sum(-1, keepdim=True)
                top = new
            return (self.x - top).exp_().div_(total)

        return call


@opbench.register
class TiledAttentionBeatsEagerBfloat(opbench.Benchmark):
    """Scores stay in float32 while the reference rounds them. Dao-AILab/flash-attention#366"""

    def setup(self):
        self.q, self.k, self.v = (torch.randn(2, 256, 64).bfloat16() for _ in range(3))
        self.future = distances(256) < 0

    @opbench.variant
    def reference(self):
        return lambda: (
            (self.q @ self.k.mT / 8).masked_fill(self.future, -math.inf).softmax(-1) @ self.v
        )

    @opbench.variant
    def candidate(self):
        def call():
            q = self.q.float() / 8
            top, total = torch.full((2, 256, 1), -math.inf), torch.zeros(2, 256, 1)
            acc = torch.zeros(2, 256, 64)
            for k, v, hide in zip(
                self.k.split(64, 1), self.v.split(64, 1), self.future.split(64, 1), strict=False
            ):
                scores = (q @ k.float().mT).masked_fill_(hide, -math.inf)
                new = torch.maximum(top, scores.amax(-1, keepdim=True))
                p, shrink = (scores - new).exp(), (top - new).exp()
                total = total * shrink + p.sum(-1, keepdim=True)
                acc = acc * shrink + p.bfloat16().float() @ v.float()
                top = new
            return (acc / total).bfloat16()

        return call


@opbench.register
class SplitDecodeWithHalfPartials(opbench.Benchmark):
    """Partial outputs are stored in float16 before the merge. NVIDIA/TensorRT-LLM#18755"""

    def setup(self):
        self.q = torch.randn(8, 1, 64).half()
        self.k, self.v = (torch.randn(8, 3000, 64).half() for _ in range(2))

    @opbench.variant
    def reference(self):
        return lambda: attend(self.q, self.k, self.v)

    @opbench.variant
    def candidate(self):
        def call():
            outs, lses = [], []
            for k, v in zip(self.k.split(512, 1), self.v.split(512, 1), strict=False):
                scores = self.q.float() @ k.float().mT / 8
                outs.append((scores.softmax(-1) @ v.float()).half())
                lses.append(scores.logsumexp(-1, keepdim=True))
            return (torch.stack(lses).softmax(0) * torch.stack(outs)).sum(0).half()

        return call


@opbench.register
class FusedResidualNormInPlace(opbench.Benchmark):
    """Both inputs are overwritten and the sum stays in float32; no report"""

    def setup(self):
        self.x = torch.randn(32, 4096).bfloat16()
        self.residual = torch.randn(32, 4096).bfloat16()
        self.residual[:, 1415] *= 200
        self.w = (0.2 + 0.3 * torch.rand(4096)).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            self.residual += self.x
            self.x.copy_(rms_norm(self.residual, self.w))

        return call

    @opbench.variant
    def candidate(self):
        def call():
            total = self.x.float().add_(self.residual)
            self.residual.copy_(total)
            total *= torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)
            torch.mul(total.bfloat16(), self.w, out=self.x)

        return call


@opbench.register
class HeadNormReadsStridedSlice(opbench.Benchmark):
    """A slice is normalized without a contiguous copy. vllm-project/vllm#49750"""

    def setup(self):
        self.qkv = torch.randn(64, 12, 128).half()
        self.w = (0.5 + torch.rand(128)).half()

    @opbench.variant
    def reference(self):
        return lambda: rms_norm(self.qkv[:, :8].contiguous(), self.w)

    @opbench.variant
    def candidate(self):
        def call():
            q = self.qkv[:, :8]
            norm = torch.linalg.vector_norm(q, dim=-1, keepdim=True, dtype=torch.float32)
            return (q * torch.rsqrt(norm.square() / 128 + 1e-6)).half().mul_(self.w)

        return call


@opbench.register
class GroupNormMergesMoments(opbench.Benchmark):
    """Moments of chunks are merged on data with a large mean. pytorch/pytorch#54921"""

    def setup(self):
        self.x = 50 + torch.randn(4, 32, 32, 32)

    @opbench.variant
    def reference(self):
        return lambda: F.group_norm(self.x, 8)

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.view(4, 8, 16, 256)
            var, mean = torch.var_mean(x, -1, correction=0, keepdim=True)
            spread, center = torch.var_mean(mean, 2, correction=0, keepdim=True)
            rstd = torch.rsqrt(var.mean(2, keepdim=True) + spread + 1e-5)
            return ((x - center) * rstd).view_as(self.x)

        return call


@opbench.register
class WeightGradientWideAccumulator(opbench.Benchmark):
    """Chunks of the gradient are summed in float32. linkedin/Liger-Kernel#1322"""

    def setup(self):
        self.x = torch.randn(256, 64).bfloat16()
        self.w = (0.1 * torch.randn(1024, 64)).bfloat16()
        self.target = torch.randint(1024, (256,))

    @opbench.variant
    def reference(self):
        def call():
            grad = (self.x @ self.w.T).float().softmax(-1) - F.one_hot(self.target, 1024)
            return (grad / 256).to(self.x.dtype).T @ self.x

        return call

    @opbench.variant
    def candidate(self):
        def call():
            acc, w = torch.zeros(1024, 64), self.w.float()
            for x, target in zip(self.x.float().split(64), self.target.split(64), strict=False):
                grad = (x @ w.T).softmax(-1)
                grad[torch.arange(64), target] -= 1
                acc.addmm_(grad.T, x, alpha=1 / 256)
            return acc.bfloat16()

        return call


@opbench.register
class LossGradientInBaseTwo(opbench.Benchmark):
    """It uses exp2 and corrects the target column afterwards. linkedin/Liger-Kernel#1268"""

    def setup(self):
        self.logits = 4 * torch.randn(128, 4000)
        self.target = torch.randint(4000, (128,))
        self.target[::5] = -100

    @opbench.variant
    def reference(self):
        def call():
            live = self.target >= 0
            wanted = 0.9 * F.one_hot(self.target.clamp(min=0), 4000) + 0.1 / 4000
            return (self.logits.softmax(-1) - wanted) * live[:, None] / live.sum()

        return call

    @opbench.variant
    def candidate(self):
        def call():
            live = self.target >= 0
            grad = (
                (self.logits - self.logits.amax(-1, keepdim=True)).mul_(math.log2(math.e)).exp2_()
            )
            grad.div_(grad.sum(-1, keepdim=True)).sub_(0.1 / 4000)
            grad[torch.arange(128), self.target.clamp(min=0)] -= 0.9
            return grad.mul_((live / live.sum())[:, None])

        return call


@opbench.register
class NormGradientsAddedInAnyOrder(opbench.Benchmark):
    """Blocks arrive in a new order each call, as with atomics. linkedin/Liger-Kernel#815"""

    def setup(self):
        self.unit = F.layer_norm(torch.randn(2048, 256), (256,))
        self.dy = torch.randn(2048, 256)

    @opbench.variant
    def reference(self):
        return lambda: ((self.dy * self.unit).sum(0), self.dy.sum(0))

    @opbench.variant
    def candidate(self):
        rng = np.random.default_rng()

        def call():
            dw, db = torch.zeros(256), torch.zeros(256)
            units, dys = self.unit.split(32), self.dy.split(32)
            for i in rng.permutation(64):
                dw += (dys[i] * units[i]).sum(0)
                db += dys[i].sum(0)
            return dw, db

        return call


@opbench.register
class Fp8CacheUsesInverseScale(opbench.Benchmark):
    """Multiplying by a reciprocal can move a value by one code. vllm-project/vllm#31514"""

    def setup(self):
        self.key = torch.randn(128, 8, 128).half()
        self.cache = torch.zeros(512, 8, 128).to(torch.float8_e4m3fn)
        self.scale = torch.tensor(0.03)

    @opbench.variant
    def reference(self):
        def call():
            self.cache[64:192] = (
                (self.key.float() / self.scale).clamp(-448, 448).to(self.cache.dtype)
            )

        return call

    @opbench.variant
    def candidate(self):
        def call():
            scaled = self.key.float().mul_(self.scale.reciprocal())
            self.cache[64:192] = scaled.clamp_(-448, 448).to(self.cache.dtype)

        return call


@opbench.register
class TokenInt8UsesInverseScale(opbench.Benchmark):
    """Values at a rounding boundary may differ by one step. hw-native-sys/pypto-lib#866"""

    def setup(self):
        self.x = torch.randn(128, 4096).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            x = self.x.float()
            scale = x.abs().amax(-1, keepdim=True) / 127
            return (x / scale).round().to(torch.int8), scale

        return call

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.float()
            peak = x.abs().amax(-1, keepdim=True)
            return x.mul_(127 / peak).round_().to(torch.int8), peak / 127

        return call


@opbench.register
class RouterPrefersLowestTiedExpert(opbench.Benchmark):
    """Equal scores are ordered by expert index. vllm-project/vllm#55514"""

    def setup(self):
        self.scores = torch.randn(256, 128).sigmoid().bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: tuple(self.scores.topk(8))

    @opbench.variant
    def candidate(self):
        def call():
            values, ids = self.scores.sort(dim=-1, descending=True, stable=True)
            return values[:, :8], ids[:, :8]

        return call


@opbench.register
class NucleusThresholdByBisection(opbench.Benchmark):
    """The cutoff is searched on the float bits, with no sort. flashinfer-ai/flashinfer#2752"""

    def setup(self):
        self.probs = (3 * torch.randn(8, 8192)).softmax(-1)

    @opbench.variant
    def reference(self):
        def call():
            ordered = self.probs.sort(descending=True).values
            last = (ordered.cumsum(-1) < 0.9).sum(-1, keepdim=True)
            kept = self.probs * (self.probs >= ordered.gather(1, last))
            return kept / kept.sum(-1, keepdim=True)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            bits = self.probs.view(torch.int32)
            cut = torch.zeros(8, 1, dtype=torch.int32)
            for bit in range(29, -1, -1):
                trial = cut | (1 << bit)
                enough = (self.probs * (bits >= trial)).sum(-1, keepdim=True) >= 0.9
                cut = torch.where(enough, trial, cut)
            kept = self.probs * (bits >= cut)
            return kept / kept.sum(-1, keepdim=True)

        return call


@opbench.register
class SoftmaxOnlyOverSurvivors(opbench.Benchmark):
    """The top k logits are picked before any exponential. flashinfer-ai/flashinfer#3461"""

    def setup(self):
        self.logits = 2 * torch.randn(8, 50257)

    @opbench.variant
    def reference(self):
        def call():
            values, ids = (self.logits / 0.7).softmax(-1).topk(40)
            return torch.zeros_like(self.logits).scatter(
                1, ids, values / values.sum(-1, keepdim=True)
            )

        return call

    @opbench.variant
    def candidate(self):
        out = torch.empty_like(self.logits)

        def call():
            values, ids = self.logits.topk(40, sorted=False)
            return out.zero_().scatter_(1, ids, (values / 0.7).softmax(-1))

        return call


@opbench.register
class AdamWStepWithScratchBuffer(opbench.Benchmark):
    """The corrections are folded into scalars and one buffer. pytorch/pytorch#88015"""

    def setup(self):
        self.p = 0.02 * torch.randn(200_000)
        self.g = 1e-3 * torch.randn(200_000) * torch.randn(200_000).exp()
        self.m, self.v = torch.zeros(200_000), torch.zeros(200_000)
        self.step = torch.zeros((), dtype=torch.int64)

    @opbench.variant
    def reference(self):
        def call():
            t = int(self.step.add_(1))
            self.m.copy_(0.9 * self.m + 0.1 * self.g)
            self.v.copy_(0.999 * self.v + 0.001 * self.g**2)
            update = self.m / (1 - 0.9**t) / ((self.v / (1 - 0.999**t)).sqrt() + 1e-8)
            self.p -= 1e-3 * (update + 0.01 * self.p)

        return call

    @opbench.variant
    def candidate(self):
        scratch = torch.empty_like(self.p)

        def call():
            t = int(self.step.add_(1))
            self.m.lerp_(self.g, 0.1)
            self.v.mul_(0.999).addcmul_(self.g, self.g, value=0.001)
            torch.sqrt(self.v, out=scratch).div_(math.sqrt(1 - 0.999**t)).add_(1e-8)
            self.p.mul_(1 - 1e-5).addcdiv_(self.m, scratch, value=-1e-3 / (1 - 0.9**t))

        return call


@opbench.register
class HalfMomentumStepRoundsOnce(opbench.Benchmark):
    """The step is computed in float32 and stored in float16. pytorch/pytorch#172505"""

    def setup(self):
        self.params = [torch.randn(n).half() for n in (64, 4096, 30000)]
        self.grads = [torch.randn_like(p) for p in self.params]
        self.moments = [torch.randn_like(p) for p in self.params]

    @opbench.variant
    def reference(self):
        def call():
            for p, g, m in zip(self.params, self.grads, self.moments, strict=False):
                m.mul_(0.9).add_(g)
                p -= 0.01 * (g + 0.9 * m)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            for p, g, m in zip(self.params, self.grads, self.moments, strict=False):
                wide = m.float().mul_(0.9).add_(g)
                m.copy_(wide)
                p.copy_(wide.mul_(0.9).add_(g).mul_(-0.01).add_(p))

        return call


@opbench.register
class BfloatStepRoundsStochastically(opbench.Benchmark):
    """Each weight goes at random to either of its neighbours. pytorch/ao#1124"""

    def setup(self):
        self.p = torch.randn(256, 256).bfloat16()
        self.g = torch.randn(256, 256).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: self.p.copy_(self.p.float() - 0.01 * self.g.float())

    @opbench.variant
    def candidate(self):
        def call():
            bits = (self.p.float() - 0.01 * self.g.float()).view(torch.int32)
            bits += torch.randint(1 << 16, bits.shape, dtype=torch.int32)
            return self.p.copy_((bits & -65536).view(torch.float32))

        return call


@opbench.register
class GeluInLogisticForm(opbench.Benchmark):
    """The negative tail is kept where the reference gives zero. tenstorrent/tt-metal#56604"""

    def setup(self):
        self.x = 3 * torch.randn(128, 1024)

    @opbench.variant
    def reference(self):
        return lambda: F.gelu(self.x, approximate="tanh")

    @opbench.variant
    def candidate(self):
        return lambda: (
            self.x
            * torch.sigmoid(math.sqrt(8 / math.pi) * self.x * (1 + 0.044715 * self.x.square()))
        )


@opbench.register
class PenaltyTouchesOnlySeenTokens(opbench.Benchmark):
    """Only the seen logits are read and written, in place. vllm-project/vllm#18437"""

    def setup(self):
        self.logits = torch.randn(8, 32000)
        self.logits[:, :3] = -math.inf
        self.seen = torch.randint(32000, (8, 256))

    @opbench.variant
    def reference(self):
        def call():
            mask = torch.zeros(8, 32000, dtype=torch.bool).scatter_(1, self.seen, True)
            penalty = torch.where(mask, 1.2, 1.0)
            return self.logits.mul_(torch.where(self.logits > 0, 1 / penalty, penalty))

        return call

    @opbench.variant
    def candidate(self):
        def call():
            picked = self.logits.gather(1, self.seen)
            return self.logits.scatter_(
                1, self.seen, torch.where(picked > 0, picked / 1.2, picked * 1.2)
            )

        return call


@opbench.register
class SquaredReluReusesOutput(opbench.Benchmark):
    """Every call returns the same preallocated tensor. vllm-project/vllm#39058"""

    def setup(self):
        self.x = torch.randn(4, 4096).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: F.relu(self.x).square()

    @opbench.variant
    def candidate(self):
        out = torch.empty_like(self.x)

        return lambda: torch.clamp(self.x, min=0, out=out).square_()


@opbench.register
class CacheScatterSkipsPadding(opbench.Benchmark):
    """One scatter into a flat view replaces the token loop. vllm-project/vllm#43869"""

    def setup(self):
        self.cache = torch.randn(2, 128, 16, 4, 64).bfloat16()
        self.kv = torch.randn(2, 48, 4, 64).bfloat16()
        self.slots = torch.randperm(2048)[:48]
        self.slots[41:] = -1

    @opbench.variant
    def reference(self):
        def call():
            for token, slot in enumerate(self.slots.tolist()):
                if slot >= 0:
                    self.cache[:, slot // 16, slot % 16] = self.kv[:, token]

        return call

    @opbench.variant
    def candidate(self):
        flat = self.cache.view(2, 2048, 4, 64)

        def call():
            live = self.slots >= 0
            flat.index_copy_(1, self.slots[live], self.kv[:, live])

        return call


@opbench.register
class BranchlessMergeOfEmptyStates(opbench.Benchmark):
    """A floor on the maximum handles states with no keys. vllm-project/vllm#39148"""

    def setup(self):
        self.lse = 4 * torch.randn(2, 128, 8, 1)
        empty = torch.rand(2, 128, 8, 1) < 0.2
        self.lse.masked_fill_(empty, -math.inf)
        self.out = torch.randn(2, 128, 8, 64).half().masked_fill(empty, 0)

    @opbench.variant
    def reference(self):
        def call():
            out = (self.lse.softmax(0).nan_to_num() * self.out).sum(0)
            return out.to(self.out.dtype), self.lse.logsumexp(0)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            top = self.lse.amax(0).clamp(min=-1e30)
            a, b = (self.lse - top).exp()
            out = (a * self.out[0] + b * self.out[1]) / (a + b).clamp(min=1e-10)
            return out.half(), (a + b).log() + top

        return call


@opbench.register
class SplitKCleansItsWorkspace(opbench.Benchmark):
    """A persistent workspace is left zeroed for the next call. vllm-project/vllm#25520"""

    def setup(self):
        self.a, self.b = torch.randn(64, 16384), torch.randn(16384, 256)

    @opbench.variant
    def reference(self):
        return lambda: self.a @ self.b

    @opbench.variant
    def candidate(self):
        workspace = torch.zeros(64, 256)

        def call():
            for a, b in zip(self.a.split(1024, 1), self.b.split(1024), strict=False):
                workspace.addmm_(a, b)
            out = workspace.clone()
            workspace.zero_()
            return out

        return call


@opbench.register
class RecurrenceAsChunkedMatmul(opbench.Benchmark):
    """Decay within a chunk comes from a cumulative sum of logs. vllm-project/vllm#23279"""

    def setup(self):
        self.x = torch.randn(4, 256, 64)
        self.log_decay = -0.2 * torch.rand(4, 256, 1)
        self.initial = torch.randn(4, 1, 64)

    @opbench.variant
    def reference(self):
        def call():
            h, out = self.initial, []
            for x, decay in zip(self.x.split(1, 1), self.log_decay.exp().split(1, 1), strict=False):
                h = decay * h + x
                out.append(h)
            return torch.cat(out, 1)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            h, out = self.initial, []
            for x, log_decay in zip(self.x.split(64, 1), self.log_decay.split(64, 1), strict=False):
                total = log_decay.cumsum(1)
                out.append((total - total.mT).exp().tril() @ x + total.exp() * h)
                h = out[-1][:, -1:]
            return torch.cat(out, 1)

        return call


@opbench.register
class ConvDecodeUpdatesPooledState(opbench.Benchmark):
    """States are gathered, shifted and stored in one batch. vllm-project/vllm#9189"""

    def setup(self):
        self.pool = torch.randn(32, 512, 3).bfloat16()
        self.x = torch.randn(6, 512, 1).bfloat16()
        self.w = (0.5 * torch.randn(512, 4)).bfloat16()
        self.slots = torch.randperm(32)[:6]

    @opbench.variant
    def reference(self):
        def call():
            out = []
            for x, slot in zip(self.x, self.slots.tolist(), strict=False):
                line = torch.cat([self.pool[slot], x], -1)
                self.pool[slot] = line[:, 1:]
                out.append(F.silu((line * self.w).sum(-1)))
            return torch.stack(out)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            line = torch.cat([self.pool[self.slots], self.x], -1)
            self.pool[self.slots] = line[..., 1:]
            return F.silu((line.float() * self.w.float()).sum(-1)).bfloat16()

        return call


@opbench.register
class RotaryAsComplexProduct(opbench.Benchmark):
    """The tables stay in float32 while the reference rounds them. KellerJordan/modded-nanogpt#39"""

    def setup(self):
        self.x = torch.randn(4, 256, 128).bfloat16()
        angle = torch.arange(8000, 8256)[:, None] * 10000 ** (-torch.arange(64) / 64)
        self.cos, self.sin = angle.cos(), angle.sin()

    @opbench.variant
    def reference(self):
        return lambda: self.x.copy_(
            rotate(self.x, self.cos.to(self.x.dtype), self.sin.to(self.x.dtype))
        )

    @opbench.variant
    def candidate(self):
        def call():
            z = torch.complex(*self.x.float().chunk(2, -1)) * torch.complex(self.cos, self.sin)
            self.x[..., :64], self.x[..., 64:] = z.real, z.imag
            return self.x

        return call


@opbench.register
class Int8MatmulScalesAtTheEnd(opbench.Benchmark):
    """Products are summed as integers and scaled once. vllm-project/vllm#1112"""

    def setup(self):
        self.a = torch.randint(-127, 128, (16, 1024), dtype=torch.int8)
        self.b = torch.randint(-127, 128, (1024, 128), dtype=torch.int8)
        self.row_scale, self.column_scale = 0.02 * torch.rand(16, 1), 0.002 * torch.rand(128)

    @opbench.variant
    def reference(self):
        return lambda: (self.a * self.row_scale) @ (self.b * self.column_scale)

    @opbench.variant
    def candidate(self):
        return lambda: (self.a.int() @ self.b.int()) * self.row_scale * self.column_scale


@opbench.register
class DeviationAccumulatedInDouble(opbench.Benchmark):
    """Heavy-tailed data is summed in float64 in one pass. pytorch/pytorch#184151"""

    def setup(self):
        self.x = torch.empty(16, 65536).cauchy_()

    @opbench.variant
    def reference(self):
        return lambda: ((self.x - self.x.mean(-1, keepdim=True)).square().sum(-1) / 65535).sqrt()

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.numpy()
            total = x.sum(-1, dtype=np.float64)
            squares = np.einsum("ij,ij->i", x, x, dtype=np.float64)
            return torch.from_numpy(np.sqrt((squares - total**2 / 65536) / 65535)).float()

        return call


@opbench.register
class CappedAttentionNeedsNoMaximum(opbench.Benchmark):
    """The cap bounds the scores, so no maximum is subtracted; no report"""

    def setup(self):
        self.q, self.k, self.v = (2 * torch.randn(4, 192, 64) for _ in range(3))

    @opbench.variant
    def reference(self):
        return lambda: (30 * torch.tanh(self.q @ self.k.mT / 8 / 30)).softmax(-1) @ self.v

    @opbench.variant
    def candidate(self):
        def call():
            p = ((self.q / 240) @ self.k.mT).tanh_().mul_(30).exp_()
            return p @ self.v / p.sum(-1, keepdim=True)

        return call


@opbench.register
class BandedAttentionSkipsFarKeys(opbench.Benchmark):
    """Keys outside every window of a tile are never read. zml/zml#763"""

    def setup(self):
        self.q, self.k, self.v = (torch.randn(4, 1024, 64).half() for _ in range(3))
        self.keep = (distances(1024) >= 0) & (distances(1024) < 128)

    @opbench.variant
    def reference(self):
        return lambda: attend(self.q, self.k, self.v, self.keep)

    @opbench.variant
    def candidate(self):
        out = torch.empty_like(self.q)

        def call():
            for lo in range(0, 1024, 128):
                rows, keys = slice(lo, lo + 128), slice(max(0, lo - 127), lo + 128)
                out[:, rows] = attend(
                    self.q[:, rows], self.k[:, keys], self.v[:, keys], self.keep[rows, keys]
                )
            return out

        return call


@opbench.register
class RouterSkipsSingleGroupMask(opbench.Benchmark):
    """With one group, selecting first gives the same weights. vllm-project/vllm#49618"""

    def setup(self):
        self.logits = torch.randn(64, 64)

    @opbench.variant
    def reference(self):
        def call():
            weights, ids = self.logits.softmax(-1).topk(4)
            return weights / weights.sum(-1, keepdim=True), ids

        return call

    @opbench.variant
    def candidate(self):
        def call():
            top, ids = self.logits.topk(4)
            return top.softmax(-1), ids

        return call


@opbench.register
class ExpertsRunOnTheirOwnTokens(opbench.Benchmark):
    """Each expert sees only its tokens and adds into the output; no report"""

    def setup(self):
        self.x = torch.randn(128, 128).bfloat16()
        self.w = (0.1 * torch.randn(8, 128, 128)).bfloat16()
        top, self.ids = torch.randn(128, 8).topk(2)
        self.gates = top.softmax(-1).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            every = (self.x @ self.w).transpose(0, 1)
            picked = every[torch.arange(128)[:, None], self.ids]
            return (picked * self.gates[..., None]).sum(1)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            out = torch.zeros(128, 128)
            for expert, w in enumerate(self.w):
                token, rank = torch.where(self.ids == expert)
                y = self.x[token].float() @ w.float()
                out.index_add_(0, token, y * self.gates[token, rank, None])
            return out.bfloat16()

        return call


@opbench.register
class DivergenceFromEntropies(opbench.Benchmark):
    """The loss is rewritten as a difference of entropies. linkedin/Liger-Kernel#290"""

    def setup(self):
        self.student, self.teacher = 2 * torch.randn(64, 4096), 2 * torch.randn(64, 4096)

    @opbench.variant
    def reference(self):
        def call():
            log_q, log_p = self.student.log_softmax(-1), self.teacher.log_softmax(-1)
            log_m = torch.logaddexp(log_q, log_p) - math.log(2)
            return (log_q.exp() * (log_q - log_m) + log_p.exp() * (log_p - log_m)).sum() / 128

        return call

    @opbench.variant
    def candidate(self):
        def call():
            q, p = self.student.softmax(-1), self.teacher.softmax(-1)
            entropy = torch.special.entr
            return (entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2).sum(-1).mean()

        return call


@opbench.register
class Int4GroupsScaledAfterDot(opbench.Benchmark):
    """Group scales are applied to partial sums, not to weights. vllm-project/vllm#14447"""

    def setup(self):
        self.x = torch.randn(4, 1024).half()
        self.packed = torch.randint(256, (8, 128, 128), dtype=torch.uint8)
        self.scales = (0.005 + 0.01 * torch.rand(8, 1, 256)).half()

    @opbench.variant
    def reference(self):
        def call():
            codes = torch.cat([self.packed & 15, self.packed >> 4], -1).to(self.x.dtype)
            return self.x @ ((codes - 8) * self.scales).view(1024, 256)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            codes = torch.cat([self.packed & 15, self.packed >> 4], -1).float()
            x = self.x.float().view(4, 8, 128).transpose(0, 1)
            partial = x @ codes - 8 * x.sum(-1, keepdim=True)
            return (partial * self.scales).sum(0).half()

        return call


@opbench.register
class EmbeddingGradientBySegments(opbench.Benchmark):
    """Rows of frequent tokens are summed in sorted runs; no report"""

    def setup(self):
        self.ids = (1000 * torch.rand(8192) ** 6).long()
        self.dy = torch.randn(8192, 64)

    @opbench.variant
    def reference(self):
        return lambda: self.dy.new_zeros(1000, 64).index_add_(0, self.ids, self.dy)

    @opbench.variant
    def candidate(self):
        def call():
            ids = self.ids.numpy()
            order = np.argsort(ids)
            used, starts = np.unique(ids[order], return_index=True)
            out = np.zeros((1000, 64), np.float32)
            out[used] = np.add.reduceat(self.dy.numpy()[order], starts)
            return torch.from_numpy(out)

        return call


@opbench.register
class SwigluRoundsOnlyItsResult(opbench.Benchmark):
    """The activation is not rounded before the product. sonots/cumo#460"""

    def setup(self):
        self.x = (torch.randn(64, 4096) * torch.randn(4096).mul(0.7).exp()).half()

    @opbench.variant
    def reference(self):
        return lambda: F.silu(self.x[:, :2048]) * self.x[:, 2048:]

    @opbench.variant
    def candidate(self):
        def call():
            gate, up = self.x.float().chunk(2, -1)
            return (gate * up / (1 + (-gate).exp())).half()

        return call
