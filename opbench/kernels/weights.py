"""torchao's `quantize_`, on our kernels. Importing this imports torchao."""

import math
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn

from ._block_formats import Blocks
from ._blocks import quantize_blocks
from ._runtime import needing_torchao

with needing_torchao(__name__):
    from torchao import quantization as ao
    from torchao.core.config import AOBaseConfig
    from torchao.prototype.mx_formats import inference_workflow as mx
    from torchao.prototype.mx_formats.utils import to_blocked
    from torchao.quantization import transform_module, utils

__all__ = ["quantize_"]

_INTEGERS = {torch.int4: "int4", torch.int8: "int8"}  # type: ignore[attr-defined]
_FLOAT8 = {torch.float8_e4m3fn: "fp8_e4m3", torch.float8_e5m2: "fp8_e5m2"}
_MX = {torch.float8_e4m3fn: "mxfp8", torch.float4_e2m1fn_x2: "mxfp4"}


def quantize_(
    model: nn.Module, config: Any, filter_fn: Callable[[nn.Module, str], bool] | None = None
) -> None:
    """Gives the model the weights that torchao would. What the kernels lack runs on its code."""
    ao.quantize_(model, _on_kernels(config), filter_fn)


@dataclass
class _OnKernels(AOBaseConfig):  # type: ignore[misc]
    config: Any


def _on_kernels(config: Any) -> Any:
    if type(config) is ao.FqnToConfig:
        pairs = ((name, _on_kernels(each)) for name, each in config.fqn_to_config.items())
        return ao.FqnToConfig(OrderedDict(pairs))
    return _OnKernels(config) if type(config) in _MAKERS else config


@transform_module.register_quantize_module_handler(_OnKernels)  # type: ignore[untyped-decorator]
def _transform(module: nn.Module, ours: _OnKernels, *, parameter_name: str = "weight") -> Any:
    config, name = ours.config, parameter_name
    weight, made = getattr(module, name, None), None
    if type(weight) is nn.Parameter and weight.is_cpu and weight.is_contiguous() and weight.numel():
        with suppress(AssertionError, TypeError, ValueError):  # torchao then decides.
            made = _MAKERS[type(config)](weight.detach(), config)
    if made is None:
        named = {} if name == "weight" else {"parameter_name": name}
        return transform_module._QUANTIZE_CONFIG_HANDLER[type(config)](module, config, **named)
    if getattr(config, "set_inductor_config", False):
        utils.recommended_inductor_config_setter()
    setattr(module, name, nn.Parameter(made, requires_grad=False))
    show = partial(
        utils._module_extra_repr, original_extra_repr=module.extra_repr, parameter_name=name
    )
    module.extra_repr = MethodType(show, module)  # type: ignore[method-assign]
    return module


def _in_blocks(weight: Tensor, format: Any, granularity: Any, **options: Any) -> tuple[Blocks, Any]:
    """Returns the block's size on every axis too."""
    size = list(utils.get_block_size(weight.shape, granularity))
    if math.prod(size[:-2]) != 1:
        raise ValueError("a block must lie within one matrix")
    return quantize_blocks(weight, format, size[-2:], **options), size


def _int8(weight: Tensor, config: Any) -> Any:
    blocks, size = _in_blocks(weight, "int8", config.granularity, scale_dtype="float32")
    points = torch.zeros(blocks.scales.shape, dtype=torch.int8, device="cpu")
    return ao.Int8Tensor(blocks.values, blocks.scales, size, weight.dtype, zero_point=points)


def _intx(weight: Tensor, config: Any) -> Any:
    prefix = {"SYMMETRIC": "", "ASYMMETRIC": "u"}.get(config.mapping_type.name)
    method = (config.intx_choose_qparams_algorithm, config.intx_packing_format, weight.ndim)
    name = _INTEGERS.get(config.weight_dtype)
    if prefix is None or name is None or method != ("affine", "unpacked_to_int8", 2):
        return None
    quantize = partial(_in_blocks, weight, prefix + name, config.granularity)
    (values, scales, points), size = quantize()
    if config.scale_dtype not in (None, weight.dtype):
        (values, scales, points), _ = quantize(
            scales=scales.to(config.scale_dtype), zero_points=points
        )
    if prefix:  # torchao's asymmetric levels are signed.
        middle = 8 if name == "int4" else 128
        values, points = values.sub_(middle).view(torch.int8), points.sub_(middle)
    parts = (values, scales, points.to(torch.int8))
    return ao.IntxUnpackedToInt8Tensor(*parts, config.weight_dtype, tuple(size), weight.dtype, None)


def _float8(weight: Tensor, config: Any) -> Any:
    blocks, size = _in_blocks(weight, _FLOAT8.get(config.weight_dtype), config.granularity)
    return ao.Float8Tensor(blocks.values, blocks.scales, block_size=size, dtype=weight.dtype)


def _mx(weight: Tensor, config: Any) -> Any:
    if weight.ndim != 2 or weight.dtype != torch.bfloat16 or config.block_size != 32:
        return None
    element, mode, preference = config.weight_dtype, config.scaling_mode, config.kernel_preference
    values, scales, _ = quantize_blocks(weight, _MX.get(element, ""), scaling=mode.value)
    activations = mx.QuantizeTensorToMXKwargs(
        element, 32, scaling_mode=mode, kernel_preference=preference, is_swizzled_scales=True
    )
    arguments = (element, 32, weight.dtype, preference, activations, True)
    return mx.MXTensor(values, _swizzled(scales), *arguments)


def _nvfp4(weight: Tensor, config: Any) -> Any:
    if weight.ndim != 2 or len(weight) % 16 or weight.dtype == torch.float16:
        return None
    overall = None
    if config.use_dynamic_per_tensor_scale:
        overall = mx.per_tensor_amax_to_scale(torch.stack(weight.aminmax()).abs().max())
    values, scales, _ = quantize_blocks(weight, "nvfp4", tensor_scale=overall)
    return mx.NVFP4Tensor(values, _swizzled(scales), 16, weight.dtype, overall, None, True)


def _swizzled(scales: Tensor) -> Any:
    rows = math.ceil(len(scales) / 128) * 32
    return to_blocked(scales.view(torch.uint8)).view(rows, -1).view(scales.dtype)


# Each makes the config's tensor, or gives None.
_MAKERS: dict[type, Callable[[Tensor, Any], Any]] = {
    ao.Int8WeightOnlyConfig: _int8,
    ao.IntxWeightOnlyConfig: _intx,
    ao.Float8WeightOnlyConfig: _float8,
    mx.MXDynamicActivationMXWeightConfig: _mx,
    mx.NVFP4WeightOnlyConfig: _nvfp4,
}
