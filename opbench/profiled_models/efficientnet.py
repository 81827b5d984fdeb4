"""A quantized mobile network in the layout of EfficientNet-B1, with hard-swish for its swish."""

import copy
import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.ao import quantization
from torch.ao.nn.quantized import FloatFunctional

from ..kernels.ao import HistogramObserver

INPUT_SHAPE = (1, 3, 240, 240)
# Blocks, kernel, stride, expansion and output channels.
_STAGES = [
    (2, 3, 1, 1, 16),
    (3, 3, 2, 6, 24),
    (3, 5, 2, 6, 40),
    (4, 3, 2, 6, 80),
    (4, 5, 1, 6, 112),
    (5, 5, 2, 6, 192),
    (2, 3, 1, 6, 320),
]
_CALIBRATION_IMAGES = 4


class HardSwish(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ops, self.relu6 = FloatFunctional(), nn.ReLU6()

    def forward(self, x: Tensor) -> Tensor:
        gate = self.relu6(self.ops.add_scalar(x, 3.0))
        return self.ops.mul_scalar(self.ops.mul(x, gate), 1 / 6)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        layers = [_conv(channels, squeezed), HardSwish(), _conv(squeezed, channels), nn.Sigmoid()]
        self.gate, self.ops = nn.Sequential(nn.AdaptiveAvgPool2d(1), *layers), FloatFunctional()

    def forward(self, x: Tensor) -> Tensor:
        return self.ops.mul(x, self.gate(x))


class InvertedResidual(nn.Module):
    def __init__(self, before: int, after: int, kernel: int, stride: int, expansion: int) -> None:
        super().__init__()
        wide = before * expansion
        self.body = nn.Sequential(
            *([_conv(before, wide), HardSwish()] if expansion > 1 else []),
            _conv(wide, wide, kernel, stride, groups=wide),
            HardSwish(),
            SqueezeExcite(wide, before // 4),
            _conv(wide, after),
        )
        self.skip = FloatFunctional() if stride == 1 and before == after else None

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.body(x)
        return y if self.skip is None else self.skip.add(x, y)


def efficientnet_b1() -> tuple[nn.Module, tuple[Tensor]]:
    """Converted for the current quantized engine."""
    calibrated, image = _calibrated()
    return quantization.convert(copy.deepcopy(calibrated), inplace=True), (image,)


def _conv(before: int, after: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    """It stands for a convolution with its batch norm folded in."""
    return nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups)


def _network() -> nn.Module:
    layers: list[nn.Module] = [quantization.QuantStub(), _conv(3, 32, 3, 2), HardSwish()]
    channels = 32
    for blocks, kernel, stride, expansion, after in _STAGES:
        for index in range(blocks):
            layers.append(
                InvertedResidual(channels, after, kernel, 1 if index else stride, expansion)
            )
            channels = after
    head = [_conv(channels, 1280), HardSwish(), nn.AdaptiveAvgPool2d(1), _conv(1280, 1000)]
    return nn.Sequential(*layers, *head, nn.Flatten(), quantization.DeQuantStub()).eval()


@functools.cache
@torch.no_grad()
def _calibrated() -> tuple[nn.Module, Tensor]:
    torch.manual_seed(0)
    network: Any = _network()
    images = torch.randn(_CALIBRATION_IMAGES, *INPUT_SHAPE[1:])
    _level_activations(network, images[:1])
    network.qconfig = quantization.QConfig(
        activation=HistogramObserver.with_args(quant_min=0, quant_max=127),
        weight=quantization.default_per_channel_weight_observer,
    )
    quantization.prepare(network, inplace=True)(images)
    return network, images[:1].clone()


def _level_activations(network: nn.Module, images: Tensor) -> None:
    """Scales each layer to unit variance, as training would. Else the signal dies out."""

    def level(conv: Any, _: Any, output: Tensor) -> Tensor:
        spread = output.std()
        conv.weight /= spread
        conv.bias /= spread
        return output / spread

    convs = [each for each in network.modules() if isinstance(each, nn.Conv2d)]
    hooks = [conv.register_forward_hook(level) for conv in convs]
    network(images)
    for hook in hooks:
        hook.remove()
