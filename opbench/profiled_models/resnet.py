"""Calibrating ResNet-18 for quantization. Its layers have the names that timm's weights use."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.ao import quantization
from torch.ao.nn.quantized import FloatFunctional

from .pretrained import load_images, load_weights

_SEEDED_IMAGES = 4


class BasicBlock(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _conv_and_norm(before, after, 3, stride)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv_and_norm(after, after, 3, 1)
        shortcut = _conv_and_norm(before, after, 1, stride)
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Sequential()
        self.join = FloatFunctional()

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.join.add_relu(y, self.downsample(x))

    def fuse(self) -> None:
        shortcut = [["downsample.0", "downsample.1"]] if self.downsample else []
        groups = [["conv1", "bn1", "relu"], ["conv2", "bn2"], *shortcut]
        quantization.fuse_modules(self, groups, inplace=True)


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.quant, self.dequant = quantization.QuantStub(), quantization.DeQuantStub()
        self.conv1, self.bn1 = _conv_and_norm(3, 64, 7, 2)
        self.relu, self.maxpool = nn.ReLU(), nn.MaxPool2d(3, 2, 1)
        self.layer1, self.layer2 = _stage(64, 64, 1), _stage(64, 128, 2)
        self.layer3, self.layer4 = _stage(128, 256, 2), _stage(256, 512, 2)
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d(1), nn.Linear(512, 1000)

    def forward(self, x: Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(self.quant(x)))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.dequant(self.fc(self.avgpool(x).flatten(1)))

    def fuse(self) -> None:
        quantization.fuse_modules(self, [["conv1", "bn1", "relu"]], inplace=True)
        for block in [each for each in self.modules() if isinstance(each, BasicBlock)]:
            block.fuse()


class Calibration(nn.Module):
    """Shows a prepared network each image, and returns the scales that its observers choose."""

    def __init__(self, prepared: nn.Module) -> None:
        super().__init__()
        self.resnet = prepared

    def forward(self, images: Tensor) -> Tensor:
        for image in images.split(1):
            self.resnet(image)
        observers = [m for m in self.modules() if isinstance(m, quantization.HistogramObserver)]
        return torch.cat([observer.calculate_qparams()[0] for observer in observers])


def resnet18_calibration(
    weights: str | None = None, images: str | None = None
) -> tuple[nn.Module, tuple[Tensor]]:
    torch.manual_seed(0)
    network: Any = ResNet18().eval()
    batch = load_images(images) if images else torch.randn(_SEEDED_IMAGES, 3, 224, 224)
    if weights:
        load_weights(network, weights)
    network.fuse()
    network.qconfig = quantization.get_default_qconfig("x86")
    return Calibration(quantization.prepare(network, inplace=True)), (batch,)


def _conv_and_norm(
    before: int, after: int, kernel: int, stride: int
) -> tuple[nn.Module, nn.Module]:
    conv = nn.Conv2d(before, after, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return conv, nn.BatchNorm2d(after)


def _stage(before: int, after: int, stride: int) -> nn.Module:
    return nn.Sequential(BasicBlock(before, after, stride), BasicBlock(after, after, 1))
