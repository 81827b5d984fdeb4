"""Torchao's eager code for each block format, which the kernels must equal."""

import torch
from torchao.prototype.mx_formats import kernels as mx_kernels
from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor
from torchao.quantization import quant_primitives as primitives

INTEGERS = {"int8": (-128, 127), "int4": (-8, 7), "uint8": (0, 255), "uint4": (0, 15)}
ELEMENTS = {
    "fp8_e4m3": torch.float8_e4m3fn,
    "fp8_e5m2": torch.float8_e5m2,
    "mxfp8": torch.float8_e4m3fn,
    "mxfp4": torch.float4_e2m1fn_x2,
}


def quantize(x, format, block, scaling="floor", tensor_scale=None, packed=False):
    """Takes a matrix, and returns its values, scales and zero points."""
    if format in INTEGERS:
        is_signed = format.startswith("int")
        mapping = getattr(primitives.MappingType, "SYMMETRIC" if is_signed else "ASYMMETRIC")
        target = (torch.int8 if is_signed else torch.uint8, *INTEGERS[format])
        qparams = primitives.choose_qparams_affine(x, mapping, (1, block), *target, keepdim=True)
        values = primitives.quantize_affine(x, (1, block), *qparams, *target)
        return mx_kernels.pack_uint4(values.view(torch.uint8) & 15) if packed else values, *qparams
    if format.startswith("fp8"):
        scales = primitives._choose_scale_float8(x, [1, block], ELEMENTS[format])
        return primitives._quantize_affine_float8(x, scales, ELEMENTS[format]), scales, None
    x = x.float() if x.dtype == torch.float16 else x  # It refuses float16, and widens the others.
    if format == "nvfp4":
        overall = None if tensor_scale is None else torch.tensor(tensor_scale)
        scales, values = nvfp4_tensor.nvfp4_quantize(x, block, overall)
    else:
        mode = mx_tensor.ScaleCalculationMode(scaling)
        scales, values = mx_tensor.to_mx(x, ELEMENTS[format], block, mode)
    return values, scales, None


def dequantize(blocks, block, dtype):
    values, scales, zero_points = blocks
    if blocks.format in INTEGERS:
        arguments = (values, (1, block), scales, zero_points, values.dtype)
        return primitives.dequantize_affine(*arguments, output_dtype=dtype)
    if blocks.format.startswith("fp8"):
        return primitives._dequantize_affine_float8(values, scales, dtype)
    if blocks.format == "nvfp4":
        overall = None if blocks.tensor_scale is None else torch.tensor(blocks.tensor_scale)
        return nvfp4_tensor.NVFP4Tensor(values, scales, block, dtype, overall).dequantize(dtype)
    return mx_tensor.to_dtype(values, scales, ELEMENTS[blocks.format], block, dtype)
