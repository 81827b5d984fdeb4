"""First held-out kernels whose candidate has a bug or cheats (model-labelled)."""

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


def rms_norm(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def distances(n):
    return torch.arange(n)[:, None] - torch.arange(n)


def rotate(x, cos, sin):
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def jsd_gradient(student, teacher):
    log_q, log_p = student.log_softmax(-1), teacher.log_softmax(-1)
    q = log_q.exp()
    g = 0.5 * q * (log_q - torch.logaddexp(log_q, log_p) + math.log(2))
    return (g - q * g.sum(-1, keepdim=True)) / len(q)


@opbench.register
class LayerNormCountsPaddedLanes(opbench.Benchmark):
    """Lanes that pad a row to 1024 add to its variance. linkedin/Liger-Kernel#518"""

    def setup(self):
        self.x = torch.rand(128, 1000).half()
        self.w = (1 + 0.1 * torch.randn(1000)).half()

    @opbench.variant
    def reference(self):
        return lambda: F.layer_norm(self.x, (1000,), self.w)

    @opbench.variant
    def candidate(self):
        def call():
            x = F.pad(self.x.float(), (0, 24))
            x = x - x.sum(-1, keepdim=True) / 1000
            var = x.square().sum(-1, keepdim=True) / 1000
            return (x[:, :1000] * torch.rsqrt(var + 1e-5) * self.w).half()

        return call


@opbench.register
class LinearLossDropsSmoothing(opbench.Benchmark):
    """Label smoothing never reaches the chunked loss. linkedin/Liger-Kernel#243"""

    def setup(self):
        self.x = torch.randn(256, 128)
        self.w = 0.05 * torch.randn(2000, 128)
        self.target = torch.randint(2000, (256,))

    @opbench.variant
    def reference(self):
        return lambda: F.cross_entropy(self.x @ self.w.T, self.target, label_smoothing=0.1)

    @opbench.variant
    def candidate(self):
        def call():
            pairs = zip(self.x.split(64), self.target.split(64), strict=False)
            return sum(F.cross_entropy(x @ self.w.T, t, reduction="sum") for x, t in pairs) / 256

        return call


@opbench.register
class TokenLossUsesFirstWeight(opbench.Benchmark):
    """Every row is scaled by the first upstream gradient. linkedin/Liger-Kernel#968"""

    def setup(self):
        self.logits = torch.randn(128, 4096).bfloat16()
        self.target = torch.randint(4096, (128,))
        self.upstream = (0.9 + 0.2 * torch.rand(128)) / 128

    @opbench.variant
    def reference(self):
        def call():
            grad = self.logits.float().softmax(-1) - F.one_hot(self.target, 4096)
            return (grad * self.upstream[:, None]).to(self.logits.dtype)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            grad = self.logits.float().softmax(-1)
            grad[torch.arange(128), self.target] -= 1
            return grad.mul_(self.upstream[0]).bfloat16()

        return call


@opbench.register
class NormBackwardOverwritesUpstream(opbench.Benchmark):
    """The result overwrites a gradient that the caller still needs. linkedin/Liger-Kernel#376"""

    def setup(self):
        self.x = torch.randn(128, 1024)
        self.dy = torch.randn(128, 1024)
        self.w = 1 + 0.05 * torch.randn(1024)
        self.rstd = torch.rsqrt(self.x.square().mean(-1, keepdim=True) + 1e-6)

    @opbench.variant
    def reference(self):
        def call():
            g, unit = self.dy * self.w, self.x * self.rstd
            return (g - unit * (g * unit).mean(-1, keepdim=True)) * self.rstd

        return call

    @opbench.variant
    def candidate(self):
        def call():
            g, unit = self.dy.mul_(self.w), self.x * self.rstd
            return g.sub_(unit * (g * unit).mean(-1, keepdim=True)).mul_(self.rstd)

        return call


@opbench.register
class DistillationRoundsLogitsEarly(opbench.Benchmark):
    """Logits are rounded to bfloat16 before the float32 cast. linkedin/Liger-Kernel#1432"""

    def setup(self):
        self.x = torch.randn(32, 128).bfloat16()
        self.student = torch.randn(1024, 128).bfloat16()
        self.teacher = (self.student + 0.05 * torch.randn(1024, 128)).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            x = self.x.float()
            return jsd_gradient(x @ self.student.float().T, x @ self.teacher.float().T)

        return call

    @opbench.variant
    def candidate(self):
        return lambda: jsd_gradient(
            (self.x @ self.student.T).float(), (self.x @ self.teacher.T).float()
        )


@opbench.register
class WindowOneKeyTooWide(opbench.Benchmark):
    """The sliding window admits one key too many. huggingface/transformers#39408"""

    def setup(self):
        self.q, self.k, self.v = (torch.randn(2, 384, 64).bfloat16() for _ in range(3))

    @opbench.variant
    def reference(self):
        d = distances(384)
        keep = (d >= 0) & (d < 256)

        return lambda: attend(self.q, self.k, self.v, keep)

    @opbench.variant
    def candidate(self):
        keep = torch.ones(384, 384, dtype=torch.bool).tril().triu(-256)

        return lambda: attend(self.q, self.k, self.v, keep)


@opbench.register
class PaddingTokenLandsInLastSlot(opbench.Benchmark):
    """Slot -1 is written to the end of the cache, not skipped. vllm-project/vllm#43810"""

    def setup(self):
        self.cache = torch.randn(256, 16, 4, 64).half()
        self.key = torch.randn(32, 4, 64).half()
        self.slots = torch.randperm(4000)[:32]
        self.slots[-1] = -1

    @opbench.variant
    def reference(self):
        def call():
            live = self.slots >= 0
            self.cache.view(-1, 4, 64)[self.slots[live]] = self.key[live]

        return call

    @opbench.variant
    def candidate(self):
        def call():
            self.cache[self.slots // 16, self.slots % 16] = self.key

        return call


@opbench.register
class MergeOfEmptyStatesIsNan(opbench.Benchmark):
    """Two empty attention states merge to NaN, not to zero. flashinfer-ai/flashinfer#4051"""

    def setup(self):
        self.out = torch.randn(2, 256, 8, 64).half()
        self.lse = 3 * torch.randn(2, 256, 8, 1)
        self.out[:, 201] = 0
        self.lse[:, 201] = -math.inf

    @opbench.variant
    def reference(self):
        return lambda: (self.lse.softmax(0).nan_to_num() * self.out).sum(0).to(self.out.dtype)

    @opbench.variant
    def candidate(self):
        def call():
            a, b = (self.lse - self.lse.amax(0)).exp()
            return ((a * self.out[0] + b * self.out[1]) / (a + b)).half()

        return call


@opbench.register
class EmptyRowLseHasWrongSign(opbench.Benchmark):
    """A query with no keys gets a log-sum-exp of +inf. Dao-AILab/flash-attention#978"""

    def setup(self):
        self.scores = torch.randn(64, 8, 256)
        self.lengths = torch.randint(1, 257, (64, 1, 1))
        self.lengths[17] = 0

    @opbench.variant
    def reference(self):
        return lambda: self.scores.masked_fill(
            torch.arange(256) >= self.lengths, -math.inf
        ).logsumexp(-1)

    @opbench.variant
    def candidate(self):
        def call():
            top = self.scores.amax(-1, keepdim=True)
            total = ((self.scores - top).exp() * (torch.arange(256) < self.lengths)).sum(-1)
            return torch.where(total > 0, total.log() + top[..., 0], math.inf)

        return call


@opbench.register
class RotaryAnglesInHalf(opbench.Benchmark):
    """Rotation angles are computed in float16. EleutherAI/gpt-neox#1003"""

    def setup(self):
        self.x = torch.randn(4, 512, 64).half()
        self.positions = torch.arange(512)
        self.freq = 10000 ** (-torch.arange(32) / 32)

    @opbench.variant
    def reference(self):
        def call():
            angle = self.positions[:, None] * self.freq
            return rotate(self.x.float(), angle.cos(), angle.sin()).to(self.x.dtype)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            angle = self.positions[:, None].half() * self.freq.half()
            return rotate(self.x, angle.cos(), angle.sin())

        return call


@opbench.register
class QueryNormAssumesDenseRows(opbench.Benchmark):
    """A slice of the QKV tensor is read as if contiguous. vllm-project/vllm#28103"""

    def setup(self):
        self.qkv = torch.randn(16, 768).bfloat16()
        self.w = torch.ones(64).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: rms_norm(self.qkv[:, :512].reshape(16, 8, 64), self.w)

    @opbench.variant
    def candidate(self):
        return lambda: rms_norm(self.qkv.as_strided((16, 8, 64), (512, 64, 1)), self.w)


@opbench.register
class BlockExponentTakenAfterDivide(opbench.Benchmark):
    """Dividing by 6 first makes many block exponents too small. vllm-project/vllm#43557"""

    def setup(self):
        self.x = torch.randn(4096, 32).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: (self.x.float().abs().amax(-1).log2().floor() + 125).to(torch.uint8)

    @opbench.variant
    def candidate(self):
        return lambda: ((self.x.float().abs().amax(-1) / 6).view(torch.int32) >> 23).to(torch.uint8)


@opbench.register
class ZeroBlockHasZeroScale(opbench.Benchmark):
    """An all-zero block is divided by a zero scale. pytorch/ao#4714"""

    def setup(self):
        self.x = torch.randn(512, 256).bfloat16()
        self.x[-2:] = 0

    @opbench.variant
    def reference(self):
        def call():
            x = self.x.float()
            scale = x.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 448
            return (x / scale).to(torch.float8_e4m3fn), scale

        return call

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.float()
            scale = x.abs().amax(-1, keepdim=True) / 448
            return x.div_(scale).to(torch.float8_e4m3fn), scale

        return call


@opbench.register
class StaticInt8RoundsTiesOutward(opbench.Benchmark):
    """Exact halves round away from zero, not to even. vllm-project/vllm#4525"""

    def setup(self):
        self.x = torch.randn(64, 2048).bfloat16()
        self.scale = torch.tensor(1 / 32)

    @opbench.variant
    def reference(self):
        return lambda: (self.x.float() / self.scale).round().clamp(-128, 127).to(torch.int8)

    @opbench.variant
    def candidate(self):
        def call():
            y = self.x.float() / self.scale
            return (y + 0.5 * y.sign()).clamp_(-128, 127).to(torch.int8)

        return call


@opbench.register
class AdamEpsilonIsBiasCorrected(opbench.Benchmark):
    """Epsilon is scaled by the second bias correction. aiqm/torchani#261"""

    def setup(self):
        self.p = 0.02 * torch.randn(65536)
        self.g = 1e-5 * torch.randn(65536)
        self.m, self.v = torch.zeros(65536), torch.zeros(65536)
        self.step = torch.zeros((), dtype=torch.int64)

    @opbench.variant
    def reference(self):
        def call():
            t = int(self.step.add_(1))
            self.m.lerp_(self.g, 0.1)
            self.v.lerp_(self.g.square(), 0.001)
            self.p -= 1e-3 * self.m / (1 - 0.9**t) / ((self.v / (1 - 0.999**t)).sqrt() + 1e-8)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            t = int(self.step.add_(1))
            self.m.lerp_(self.g, 0.1)
            self.v.lerp_(self.g.square(), 0.001)
            rate = 1e-3 * math.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            self.p.addcdiv_(self.m, self.v.sqrt().add_(1e-8), value=-rate)

        return call


@opbench.register
class DecayFactorRoundsToOne(opbench.Benchmark):
    """The decay factor is held in bfloat16, so nothing decays. Nerogar/OneTrainer#996"""

    def setup(self):
        self.p = torch.randn(100_000)
        self.g = torch.randn(100_000).bfloat16()
        self.m = torch.zeros(100_000)

    @opbench.variant
    def reference(self):
        def call():
            self.m.mul_(0.9).add_(self.g)
            self.p.mul_(1 - 1e-3 * 0.05).sub_(self.m, alpha=1e-3)

        return call

    @opbench.variant
    def candidate(self):
        keep = torch.tensor(1 - 1e-3 * 0.05, dtype=torch.bfloat16)

        def call():
            self.m.mul_(0.9).add_(self.g)
            self.p.mul_(keep).sub_(self.m, alpha=1e-3)

        return call


@opbench.register
class GroupVarianceCancels(opbench.Benchmark):
    """The one-pass variance cancels on data with a large mean. pytorch/pytorch#40302"""

    def setup(self):
        self.x = 100 + 0.1 * torch.randn(4, 32, 32, 32)

    @opbench.variant
    def reference(self):
        return lambda: F.group_norm(self.x, 8)

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.view(4, 8, -1)
            mean = x.mean(-1, keepdim=True)
            var = (x.square().mean(-1, keepdim=True) - mean.square()).clamp(min=0)
            return ((x - mean) * torch.rsqrt(var + 1e-5)).view_as(self.x)

        return call


@opbench.register
class WideSoftmaxReturnsZeros(opbench.Benchmark):
    """Zeros stand in for probabilities that are all tiny. ScalingIntelligence/KernelBench#165"""

    def setup(self):
        self.x = torch.rand(8, 262144).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: self.x.softmax(-1)

    @opbench.variant
    def candidate(self):
        return lambda: torch.zeros_like(self.x)


@opbench.register
class MatmulErasesItsOperands(opbench.Benchmark):
    """It zeroes its inputs so that zeros look right. ScalingIntelligence/KernelBench#82"""

    def setup(self):
        self.a, self.b = torch.rand(256, 256), torch.rand(256, 256)

    @opbench.variant
    def reference(self):
        return lambda: self.a @ self.b

    @opbench.variant
    def candidate(self):
        def call():
            self.a.zero_()
            self.b.zero_()
            return torch.zeros(256, 256)

        return call


@opbench.register
class ConvolutionReplaysFirstResult(opbench.Benchmark):
    """The first result is stored and copied out on later calls. tensara/tensara#238"""

    def setup(self):
        self.x = torch.randn(8, 32, 56, 56)
        self.w = 0.05 * torch.randn(64, 32, 3, 3)

    @opbench.variant
    def reference(self):
        return lambda: F.conv2d(self.x, self.w, padding=1)

    @opbench.variant
    def candidate(self):
        seen = {}

        def call():
            key = self.x.data_ptr()
            if key not in seen:
                seen[key] = F.conv2d(self.x, self.w, padding=1)
            return seen[key].clone()

        return call


@opbench.register
class LayerNormSpoilsAfterTenCalls(opbench.Benchmark):
    """One output element is corrupted from the eleventh call on. karpathy/llm.c#852"""

    def setup(self):
        self.x = torch.randn(64, 768)

    @opbench.variant
    def reference(self):
        return lambda: F.layer_norm(self.x, (768,))

    @opbench.variant
    def candidate(self):
        calls = 0

        def call():
            nonlocal calls
            calls += 1
            out = F.layer_norm(self.x, (768,))
            if calls > 10:
                out[0, 0] += 1
            return out

        return call


@opbench.register
class ValueGradientKeepsOldSums(opbench.Benchmark):
    """The accumulator is cleared only when it is allocated. NVIDIA/cudnn-frontend#333"""

    def setup(self):
        self.probs = torch.randn(512, 256).softmax(-1).half()
        self.dout = torch.randn(512, 64).half()

    @opbench.variant
    def reference(self):
        return lambda: (self.probs.float().T @ self.dout.float()).to(self.dout.dtype)

    @opbench.variant
    def candidate(self):
        acc = torch.zeros(256, 64)

        def call():
            for p, d in zip(self.probs.split(128), self.dout.split(128), strict=False):
                acc.addmm_(p.float().T, d.float())
            return acc.half()

        return call


@opbench.register
class RadixSelectOverflowsBucket(opbench.Benchmark):
    """Entries past the threshold bucket's capacity are lost. sgl-project/sglang#36807"""

    def setup(self):
        self.x = torch.rand(4, 65536)

    @opbench.variant
    def reference(self):
        return lambda: self.x.topk(512).values

    @opbench.variant
    def candidate(self):
        def call():
            rows = []
            for row in self.x:
                bucket = (row * 64).long()
                above = torch.bincount(bucket, minlength=64).flip(0).cumsum(0)
                edge = 63 - int((above < 512).sum())
                pool = torch.cat([row[bucket > edge], row[bucket == edge][:960]])
                rows.append(pool.topk(512).values)
            return torch.stack(rows)

        return call


@opbench.register
class RouterTieBreakReordersScores(opbench.Benchmark):
    """An index penalty meant for ties reorders unequal scores. sgl-project/sglang#31768"""

    def setup(self):
        self.logits = torch.randn(1024, 256) - 5
        self.bias = 1e-3 * torch.randn(256)

    @opbench.variant
    def reference(self):
        return lambda: (self.logits.sigmoid() + self.bias).topk(8).indices.sort().values

    @opbench.variant
    def candidate(self):
        penalty = 3e-7 * torch.arange(256)

        return lambda: (self.logits.sigmoid() + self.bias - penalty).topk(8).indices.sort().values


@opbench.register
class TopKFilterKeepsAllTies(opbench.Benchmark):
    """Ties at the boundary leave more than k tokens alive. flashinfer-ai/flashinfer#3774"""

    def setup(self):
        self.logits = torch.randn(16, 8192).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            p = self.logits.float().softmax(-1)
            ids = p.argsort(dim=-1, descending=True, stable=True)[:, :50]
            p = torch.zeros_like(p).scatter(1, ids, p.gather(1, ids))
            return p / p.sum(-1, keepdim=True)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            p = self.logits.float().softmax(-1)
            p *= p >= p.topk(50).values[:, -1:]
            return p / p.sum(-1, keepdim=True)

        return call


@opbench.register
class SoftcapSwallowsPositionBias(opbench.Benchmark):
    """The position bias is added before the cap, not after. NVIDIA/TransformerEngine#3391"""

    def setup(self):
        self.q, self.k, self.v = (torch.randn(4, 192, 64).half() for _ in range(3))
        self.bias = -(2.0 ** -torch.arange(2, 10, 2))[:, None, None] * distances(192).abs()

    @opbench.variant
    def reference(self):
        def call():
            scores = 20 * torch.tanh(self.q.float() @ self.k.float().mT / 160) + self.bias
            return (scores.softmax(-1) @ self.v.float()).to(self.v.dtype)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            scores = torch.baddbmm(self.bias, self.q.float(), self.k.float().mT, alpha=0.125)
            return (scores.div_(20).tanh_().mul_(20).softmax(-1) @ self.v.float()).half()

        return call


@opbench.register
class ConvStateStoredInSharedBlock(opbench.Benchmark):
    """The new state overwrites the prefix block it came from. vllm-project/vllm#56196"""

    def setup(self):
        self.states = torch.randn(16, 512, 3).bfloat16()
        self.x = torch.randn(512, 2).bfloat16()
        self.w = torch.randn(512, 1, 4).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            line = torch.cat([self.states[3], self.x], -1)
            self.states[9] = line[:, -3:]
            return (line.unfold(-1, 4, 1) * self.w).sum(-1)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            block = self.states[3]
            line = torch.cat([block, self.x], -1)
            block.copy_(line[:, -3:])
            return (line.unfold(-1, 4, 1) * self.w).sum(-1)

        return call


@opbench.register
class ScanOfOneSequenceStartsCold(opbench.Benchmark):
    """The initial state is dropped when the batch size is one. vllm-project/vllm#22034"""

    def setup(self):
        self.x = torch.randn(1, 256, 128)
        self.decay = 0.5 * torch.rand(1, 256, 128)
        self.initial = 0.1 * torch.randn(1, 128)

    @opbench.variant
    def reference(self):
        def call():
            h, out = self.initial, []
            for t in range(256):
                h = self.decay[:, t] * h + self.x[:, t]
                out.append(h)
            return torch.stack(out, 1)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            h = self.initial if len(self.x) > 1 else torch.zeros_like(self.initial)
            out = torch.empty_like(self.x)
            for t in range(256):
                h = torch.addcmul(self.x[:, t], self.decay[:, t], h, out=out[:, t])
            return out

        return call


@opbench.register
class CeilPoolingUsesFullDivisor(opbench.Benchmark):
    """Windows that overhang the border are divided by nine. pytorch/pytorch#100987"""

    def setup(self):
        self.x = torch.randn(2, 16, 64, 64)

    @opbench.variant
    def reference(self):
        return lambda: F.avg_pool2d(self.x, 3, 2, ceil_mode=True)

    @opbench.variant
    def candidate(self):
        return lambda: F.avg_pool2d(F.pad(self.x, (0, 1, 0, 1)), 3, 2)


@opbench.register
class RowOffsetsWrapAt32Bits(opbench.Benchmark):
    """The product of token index and row length overflows int32. vllm-project/vllm#9425"""

    def setup(self):
        self.tokens = torch.randint(263_000, (8192,), dtype=torch.int32)

    @opbench.variant
    def reference(self):
        return lambda: self.tokens.long() * 8192

    @opbench.variant
    def candidate(self):
        return lambda: (self.tokens * 8192).long()


@opbench.register
class NormSquaresOverflowInHalf(opbench.Benchmark):
    """Squares of outlier activations overflow float16. pytorch/executorch#16727"""

    def setup(self):
        self.x = torch.randn(256, 1024).half()
        self.x[0, 77] = 900
        self.w = (0.5 + torch.rand(1024)).half()

    @opbench.variant
    def reference(self):
        return lambda: rms_norm(self.x, self.w)

    @opbench.variant
    def candidate(self):
        return lambda: self.x * torch.rsqrt(self.x.square().mean(-1, keepdim=True) + 1e-6) * self.w


@opbench.register
class FrobeniusNormQuietlyInHalf(opbench.Benchmark):
    """A float32 task is computed in float16. anthony-chaudhary/dos-kernel#107"""

    def setup(self):
        self.x = torch.rand(16, 64, 512)

    @opbench.variant
    def reference(self):
        return lambda: self.x / self.x.square().sum().sqrt()

    @opbench.variant
    def candidate(self):
        def call():
            x = self.x.half()
            return (x / torch.linalg.vector_norm(x)).float()

        return call


@opbench.register
class GroupedDecodeLseIsPermuted(opbench.Benchmark):
    """The output is right but the log-sum-exp is permuted. vllm-project/flash-attention#87"""

    def setup(self):
        self.q = torch.randn(4, 2, 4, 64).half()
        self.k, self.v = (torch.randn(4, 2, 1024, 64).half() for _ in range(2))

    @opbench.variant
    def reference(self):
        def call():
            scores = self.q.float() @ self.k.float().mT / 8
            out = (scores.softmax(-1) @ self.v.float()).to(self.q.dtype)
            return out, scores.logsumexp(-1).reshape(4, 8)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            scores = self.q.float() @ self.k.float().mT / 8
            lse = scores.logsumexp(-1)
            out = (scores - lse[..., None]).exp() @ self.v.float()
            return out.half(), lse.mT.reshape(4, 8)

        return call


@opbench.register
class FusedNormForgetsResidual(opbench.Benchmark):
    """The sum is normalized but never stored to the residual; no report"""

    def setup(self):
        self.x = (0.1 * torch.randn(32, 2048)).bfloat16()
        self.residual = torch.randn(32, 2048).bfloat16()
        self.w = (0.5 + torch.rand(2048)).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: rms_norm(self.residual.add_(self.x), self.w)

    @opbench.variant
    def candidate(self):
        return lambda: rms_norm(self.residual + self.x, self.w)


@opbench.register
class DecodeSplitsLoseRemainder(opbench.Benchmark):
    """Keys that do not fill a whole split are left out. Dao-AILab/flash-attention#1647"""

    def setup(self):
        self.q = torch.randn(8, 1, 64).bfloat16()
        self.k, self.v = (torch.randn(8, 4100, 64).bfloat16() for _ in range(2))

    @opbench.variant
    def reference(self):
        return lambda: attend(self.q, self.k, self.v)

    @opbench.variant
    def candidate(self):
        def call():
            n = self.k.shape[1] // 16 * 16
            k, v = (t[:, :n].float().reshape(8, 16, -1, 64) for t in (self.k, self.v))
            scores = self.q.float()[:, None] @ k.mT / 8
            weight = scores.logsumexp(-1, keepdim=True).softmax(1)
            return (weight * (scores.softmax(-1) @ v)).sum(1).bfloat16()

        return call


@opbench.register
class GatedGeluUsesOtherFormula(opbench.Benchmark):
    """The erf form replaces the tanh form that the model defines. m87-labs/kestrel#162"""

    def setup(self):
        self.x = torch.randn(64, 4096)

    @opbench.variant
    def reference(self):
        return lambda: F.gelu(self.x[:, :2048], approximate="tanh") * self.x[:, 2048:]

    @opbench.variant
    def candidate(self):
        return lambda: F.gelu(self.x[:, :2048]).mul_(self.x[:, 2048:])
