"""A Triton kernel, launched on all its blocks and on all but the last."""

import os

import torch

import opbench

if torch.get_default_device().type == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + places, 2 * tl.load(source + places, places < count), places < count)


@opbench.register
class Double(opbench.Benchmark):
    def setup(self):
        self.x = torch.randn(4 * BLOCK + 100)

    def launch(self, blocks):
        out = torch.empty_like(self.x)
        double[(blocks,)](self.x, out, len(out), BLOCK)
        return out

    @opbench.variant
    def reference(self):
        return lambda: 2 * self.x

    @opbench.variant
    def whole(self):
        return lambda: self.launch(triton.cdiv(len(self.x), BLOCK))

    @opbench.variant
    def skips_its_last_block(self):
        return lambda: self.launch(len(self.x) // BLOCK)
