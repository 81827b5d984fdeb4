"""A GPT of two layers that decodes two tokens."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, WORDS = 128, 4, 1000


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        parts = self.qkv(self.norm(x)).split(WIDTH, 2)
        q, k, v = (it.view(*x.shape[:2], HEADS, -1).transpose(1, 2) for it in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(WORDS, WIDTH), nn.Embedding(64, WIDTH)
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WORDS))

    def forward(self, tokens):
        for _ in range(2):
            x = self.blocks(self.words(tokens) + self.places(torch.arange(tokens.shape[1])))
            tokens = torch.cat([tokens, self.head(x[:, -1]).argmax(-1, keepdim=True)], 1)
        return tokens


def build():
    return Decoder().eval(), torch.randint(WORDS, (1, 16))
