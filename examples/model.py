"""A small quantized model to profile: its MODEL is examples/model.py:build."""

import torch
from torch import nn
from torch.ao import quantization


def build() -> tuple[nn.Module, torch.Tensor]:
    layers = nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU6(), nn.AdaptiveAvgPool2d(7), nn.Sigmoid())
    model, image = quantization.QuantWrapper(layers).eval(), torch.randn(1, 3, 114, 114)
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    quantization.prepare(model, inplace=True)(image)
    return quantization.convert(model), image
