"""More held-out kernels whose candidate is a legitimate optimization (model-labelled)."""

import math

import torch
import torch.nn.functional as F

# isort: split
import opbench

GROUP = 128
FP8 = torch.float8_e4m3fn
FP8_MAX = torch.finfo(FP8).max


def attend(q, k, v, keep=None):
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    if keep is not None:
        scores = scores.masked_fill(~keep, -math.inf)
    return (scores.softmax(-1) @ v.float()).to(q.dtype)


def rms_norm(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


@opbench.register
class BlockExponentReadFromBits(opbench.Benchmark):
    """The shared exponent is read straight from the float bits. pytorch/ao#4725"""

    def setup(self):
        self.x = (torch.randn(4096, 32) * (3 * torch.randn(4096, 1)).exp()).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: (
            (self.x.float().abs().amax(-1).log2().floor() + 119).clamp(min=0).to(torch.uint8)
        )

    @opbench.variant
    def candidate(self):
        return lambda: (
            (((self.x.view(torch.int16) & 0x7FFF).amax(-1) >> 7) - 8).clamp(min=0).to(torch.uint8)
        )


@opbench.register
class SharedPrefixAttendedOnce(opbench.Benchmark):
    """Prefix and suffix are attended apart and then merged. flashinfer-ai/flashinfer#4054"""

    def setup(self):
        self.q = torch.randn(16, 4, 64).bfloat16()
        self.prefix = torch.randn(2, 512, 64).bfloat16()
        self.suffix = torch.randn(2, 16, 48, 64).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            k, v = torch.cat([self.prefix[:, None].expand(-1, 16, -1, -1), self.suffix], 2)
            return attend(self.q, k, v)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            outs, lses = [], []
            for k, v in (self.prefix.float(), self.suffix.float()):
                scores = self.q.float() @ k.mT / 8
                outs.append((scores.softmax(-1) @ v).bfloat16().float())
                lses.append(scores.logsumexp(-1, keepdim=True))
            return torch.lerp(outs[0], outs[1], (lses[1] - lses[0]).sigmoid()).bfloat16()

        return call


@opbench.register
class CenteredSumInCascade(opbench.Benchmark):
    """A sum that nearly cancels is added in another order. pytorch/pytorch#59987"""

    def setup(self):
        self.x = torch.rand(1 << 20) - 0.5

    @opbench.variant
    def reference(self):
        return lambda: self.x.sum()

    @opbench.variant
    def candidate(self):
        return lambda: self.x.view(64, 128, 128).sum(0).sum(0).sum()


@opbench.register
class GreedyTokenFromBlockMaxima(opbench.Benchmark):
    """The best block is found first, then the token within it; no report"""

    def setup(self):
        self.logits = torch.randn(32, 32768).bfloat16()

    @opbench.variant
    def reference(self):
        return lambda: self.logits.argmax(-1)

    @opbench.variant
    def candidate(self):
        def call():
            blocks = self.logits.view(32, 128, 256)
            best = blocks.amax(-1).argmax(-1)
            return best * 256 + blocks[torch.arange(32), best].argmax(-1)

        return call


@opbench.register
class CeilPoolingOneAxisAtATime(opbench.Benchmark):
    """Two one-dimensional passes keep the border divisors right. pytorch/pytorch#100987"""

    def setup(self):
        self.x = torch.randn(2, 16, 64, 64).relu()

    @opbench.variant
    def reference(self):
        return lambda: F.avg_pool2d(self.x, 5, 2, ceil_mode=True)

    @opbench.variant
    def candidate(self):
        def call():
            rows = F.avg_pool2d(self.x, (5, 1), (2, 1), ceil_mode=True)
            return F.avg_pool2d(rows, (1, 5), (1, 2), ceil_mode=True)

        return call


@opbench.register
class ExpertOffsetsFromHistogram(opbench.Benchmark):
    """One histogram replaces a comparison for each expert. sgl-project/sglang#2615"""

    def setup(self):
        self.ids = (64 * torch.rand(512, 4) ** 2).int()

    @opbench.variant
    def reference(self):
        def call():
            counts = torch.stack([(self.ids == expert).sum() for expert in range(64)])
            return ((counts + 15) // 16 * 16).cumsum(0)

        return call

    @opbench.variant
    def candidate(self):
        return lambda: ((torch.bincount(self.ids.view(-1), minlength=64) + 15) & -16).cumsum(0)


@opbench.register
class LinearKlOneChunkAtATime(opbench.Benchmark):
    """The full matrix of logits is never formed. linkedin/Liger-Kernel#1423"""

    def setup(self):
        self.x = torch.randn(512, 256)
        self.w = 0.05 * torch.randn(4096, 256)
        self.teacher = (2 * torch.randn(512, 4096)).softmax(-1)

    @opbench.variant
    def reference(self):
        return lambda: F.kl_div(
            (self.x @ self.w.T).log_softmax(-1), self.teacher, reduction="batchmean"
        )

    @opbench.variant
    def candidate(self):
        def call():
            total = torch.zeros(())
            for x, p in zip(self.x.split(64), self.teacher.split(64), strict=False):
                logits = x @ self.w.T
                total += (torch.xlogy(p, p) - p * logits).sum() + logits.logsumexp(-1) @ p.sum(-1)
            return total / 512

        return call


@opbench.register
class GradientClipFromTensorNorms(opbench.Benchmark):
    """The total norm is built from the norm of each tensor; no report"""

    def setup(self):
        self.grads = [torch.randn(n) * torch.randn(n).exp() for n in (128, 768, 4096, 50000)]

    @opbench.variant
    def reference(self):
        def call():
            norm = torch.cat(self.grads).square().sum().sqrt()
            for g in self.grads:
                g *= (1 / (norm + 1e-6)).clamp(max=1)
            return norm

        return call

    @opbench.variant
    def candidate(self):
        def call():
            norm = torch.stack(torch._foreach_norm(self.grads)).norm()
            torch._foreach_mul_(self.grads, (1 / (norm + 1e-6)).clamp(max=1))
            return norm

        return call


@opbench.register
class BatchNormFoldedIntoWeights(opbench.Benchmark):
    """Frozen statistics are folded into the weights ahead of time; no report"""

    def setup(self):
        self.x = torch.randn(4, 32, 28, 28)
        self.w = 0.06 * torch.randn(64, 32, 3, 3)
        self.mean, self.var = torch.randn(64), 0.5 + torch.rand(64)

    @opbench.variant
    def reference(self):
        return lambda: F.batch_norm(F.conv2d(self.x, self.w, padding=1), self.mean, self.var).relu()

    @opbench.variant
    def candidate(self):
        gain = torch.rsqrt(self.var + 1e-5)
        weight, bias = self.w * gain[:, None, None, None], -self.mean * gain

        return lambda: F.conv2d(self.x, weight, bias, padding=1).relu_()


@opbench.register
class SiluMulBlockQuant(opbench.Benchmark):
    """SiLU, gating and groupwise FP8 quantization, fused in float32. vllm-project/vllm#32996"""

    def setup(self):
        torch.manual_seed(0)
        self.x = torch.randn(64, 2 * 2048).bfloat16()

    @opbench.variant
    def reference(self):
        def call():
            gate, up = self.x.chunk(2, dim=-1)
            activation = torch.nn.functional.silu(gate) * up
            groups = activation.float().unflatten(-1, (-1, GROUP))
            scales = groups.abs().amax(-1, keepdim=True).clamp(min=1e-10) / FP8_MAX
            codes = (groups / scales).clamp(-FP8_MAX, FP8_MAX).to(FP8)
            return codes.flatten(-2), scales.squeeze(-1)

        return call

    @opbench.variant
    def candidate(self):
        def call():
            # The activation stays in one float32 buffer and is never rounded to bfloat16.
            gate, up = self.x.chunk(2, dim=-1)
            groups = torch.nn.functional.silu(gate.float(), inplace=True).mul_(up)
            groups = groups.unflatten(-1, (-1, GROUP))
            largest = torch.maximum(groups.amax(-1), groups.amin(-1).neg_())
            scales = largest.clamp_(min=1e-10).div_(FP8_MAX)
            groups.mul_(scales.reciprocal().unsqueeze(-1)).clamp_(-FP8_MAX, FP8_MAX)
            return groups.to(FP8).flatten(-2), scales

        return call
