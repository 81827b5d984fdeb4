"""Code that is known to be right, which the trial times with opbench and in other ways."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

Call = Callable[[], object]


def product(size: int, device: str) -> Call:
    x = torch.randn(size, size, device=device)
    return partial(torch.mm, x, x)


def model(size: int, device: str) -> tuple[nn.Module, torch.Tensor]:
    """Products take nearly all its time, so compiling it or replaying its calls changes little."""
    layers = nn.Sequential(*(nn.Linear(size, size, bias=False) for _ in range(4)))
    return layers.to(device).requires_grad_(False), torch.randn(size, size, device=device)
