"""Each block format through torchao's own functions. Importing this imports torchao."""

from typing import Any

import torch
from torch import Tensor
from torchao.prototype.mx_formats import kernels as fp4
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor
from torchao.quantization import quant_primitives as affine

_INTEGERS = {
    "int8": (torch.int8, -128, 127),
    "int4": (torch.int8, -8, 7),
    "uint8": (torch.uint8, 0, 255),
    "uint4": (torch.uint8, 0, 15),
}
_FLOAT8 = {"fp8_e4m3": torch.float8_e4m3fn, "fp8_e5m2": torch.float8_e5m2}
_MX = {"mxfp8": torch.float8_e4m3fn, "mxfp4": torch.float4_e2m1fn_x2}

Parts = tuple[Tensor, Tensor, Any]  # These are the values, the scales and the zero points.


def quantize(
    x: Tensor, format: str, block: int, scaling: str = "floor", tensor_scale: Tensor | None = None
) -> Parts:
    block_size = [1] * (x.ndim - 1) + [block]
    if format in _INTEGERS:
        mapping = affine.MappingType["ASYMMETRIC" if format.startswith("u") else "SYMMETRIC"]
        qparams = affine.choose_qparams_affine(x, mapping, block_size, *_INTEGERS[format])
        return affine.quantize_affine(x, block_size, *qparams, *_INTEGERS[format]), *qparams
    if format in _FLOAT8:
        scales = affine._choose_scale_float8(x, block_size, _FLOAT8[format])
        return affine._quantize_affine_float8(x, scales, _FLOAT8[format]), scales, None
    if format in _MX:
        mode = mx_tensor.ScaleCalculationMode[scaling.upper()]
        scales, values = mx_tensor.to_mx(x, _MX[format], block, mode)
    else:
        scales, values = nvfp4_tensor.nvfp4_quantize(x, block, tensor_scale)
    return values, scales, None


def dequantize(
    parts: Parts, format: str, block: int, dtype: torch.dtype, tensor_scale: Tensor | None = None
) -> Any:
    values, scales, zero_points = parts
    if format in _INTEGERS:
        block_size = [1] * (values.ndim - 1) + [block]
        return affine.dequantize_affine(
            values, block_size, scales, zero_points, *_INTEGERS[format], output_dtype=dtype
        )
    if format in _FLOAT8:
        return affine._dequantize_affine_float8(values, scales, dtype)
    if format in _MX:
        return mx_tensor.to_dtype(values, scales, _MX[format], block, dtype)
    return nvfp4_tensor.NVFP4Tensor(values, scales, block, dtype, tensor_scale).dequantize(dtype)


# torch.compile has no CPU code for the MX scales' dtype, so these two keep the scales as bytes.
def quantize_mx_for_compiler(x: Tensor, format: str, block: int) -> Parts:
    blocks, is_fp8 = x.float().unflatten(-1, (-1, block)), format == "mxfp8"
    exponents = blocks.abs().amax(-1, keepdim=True).view(torch.int32) >> 23
    exponents = (exponents - (8 if is_fp8 else 2)).clamp(min=1)
    scaled = (blocks * _power_of_two(254 - exponents)).flatten(-2)
    if is_fp8:
        values = scaled.clamp(-448, 448).to(torch.float8_e4m3fn)
    else:
        values = fp4.pack_uint4(fp4.f32_to_f4_unpacked(scaled))
    return values, exponents.squeeze(-1).to(torch.uint8), None


def dequantize_mx_for_compiler(values: Tensor, scales: Tensor, dtype: torch.dtype) -> Any:
    is_packed = values.dtype == torch.uint8
    floats = fp4.f4_unpacked_to_f32(fp4.unpack_uint4(values)) if is_packed else values.float()
    blocks = floats.unflatten(-1, (scales.shape[-1], -1))
    return (blocks * _power_of_two(scales.int())[..., None]).flatten(-2).to(dtype)


def _power_of_two(biased_exponents: Tensor) -> Tensor:
    return (biased_exponents << 23).view(torch.float32)
