"""Training steps with AdamW, which are the same on both sides."""

import torch
from torch import nn

import opbench


@opbench.register
class Step(opbench.Benchmark):
    def setup(self, width: int, kind: str):
        if kind == "attention":
            self.model = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True)
        else:
            self.model = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.optimizer, self.x = (
            torch.optim.AdamW(self.model.parameters()),
            torch.randn(2, 16, width),
        )

    @opbench.variant
    def step(self):
        def call():
            self.model(self.x).square().mean().backward()
            self.optimizer.step()
            self.optimizer.zero_grad()

        return call
