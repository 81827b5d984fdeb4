"""Parameter types and input tensors. They are made with torch, which every side has."""

from typing import Literal

import torch

import opbench

# Labels, not torch's objects, so that our own variants outlive torch's deprecated dtypes.
ByteType = Literal["torch.quint8", "torch.qint8"]
QType = Literal["torch.quint8", "torch.qint8", "torch.qint32"]
TensorScheme = Literal["torch.per_tensor_affine", "torch.per_tensor_symmetric"]
Shape = tuple[int, ...]
Device = Literal["cpu", "cuda"]
Layout = Literal["contiguous", "channels_last"]
Distribution = Literal["uniform", "normal", "relu", "heavy_tailed"]


def require_cpu(device: Device) -> None:
    if device != "cpu":
        raise opbench.Skip("the quantization kernels run on the CPU only")


def storage_of(dtype: str) -> torch.dtype:
    return {"torch.quint8": torch.uint8, "torch.qint8": torch.int8}.get(dtype, torch.int32)


def shape_of(**lengths: int | None) -> list[int]:
    """The lengths that were given, in order."""
    return [length for length in lengths.values() if length is not None]


def along(axis: int, x: torch.Tensor, per_channel: torch.Tensor) -> torch.Tensor:
    return per_channel.view(-1, *[1] * (x.ndim - 1 - axis))


def floats(
    shape: list[int], distribution: Distribution = "normal", layout: Layout = "contiguous"
) -> torch.Tensor:
    if layout == "channels_last" and len(shape) != 4:
        raise opbench.Skip("channels_last needs four dimensions")
    x = torch.rand(shape) if distribution == "uniform" else torch.randn(shape)
    if distribution == "relu":
        x.relu_()
    if distribution == "heavy_tailed":  # Student's t with three degrees of freedom
        x /= torch.randn([3, *shape]).square().mean(0).sqrt()
    return x.contiguous(memory_format=torch.channels_last) if layout == "channels_last" else x
