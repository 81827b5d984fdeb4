"""`kernels.weights.quantize_` against torchao's `quantize_` itself."""

import copy
import io
from collections import OrderedDict

import pytest
import torch

from opbench import kernels

pytest.importorskip("torchao", minversion="0.18")

from torchao import quantization as ao
from torchao.prototype.mx_formats import inference_workflow as mx

ASYMMETRIC, FP4 = ao.MappingType.ASYMMETRIC, torch.float4_e2m1fn_x2
MX = mx.MXDynamicActivationMXWeightConfig
ON_KERNELS = [
    ao.Int8WeightOnlyConfig(),
    ao.Int8WeightOnlyConfig(granularity=ao.PerGroup(32)),
    ao.Int8WeightOnlyConfig(granularity=ao.PerTensor()),
    ao.Int8WeightOnlyConfig(granularity=ao.PerRow(0)),
    ao.IntxWeightOnlyConfig(),
    ao.IntxWeightOnlyConfig(mapping_type=ASYMMETRIC),
    ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)),
    ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32), ASYMMETRIC),
    ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32), ASYMMETRIC, torch.float32),
    ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32), scale_dtype=torch.bfloat16),
    ao.Float8WeightOnlyConfig(),
    ao.Float8WeightOnlyConfig(torch.float8_e5m2, granularity=ao.PerTensor()),
    ao.Float8WeightOnlyConfig(granularity=ao.PerGroup(32)),
    MX(),
    MX(32, FP4, FP4, mx.KernelPreference.EMULATED, mx.ScaleCalculationMode.FLOOR),
    mx.NVFP4WeightOnlyConfig(),
    mx.NVFP4WeightOnlyConfig(use_dynamic_per_tensor_scale=False),
]
ON_TORCHAO = [
    ao.Int8DynamicActivationInt8WeightConfig(),
    ao.IntxWeightOnlyConfig(torch.int3, ao.PerGroup(32)),
    ao.IntxWeightOnlyConfig(mapping_type=ao.MappingType.SYMMETRIC_NO_CLIPPING_ERR),
    ao.IntxWeightOnlyConfig(torch.int4, intx_choose_qparams_algorithm="hqq_scale_only"),
    MX(scaling_mode=mx.ScaleCalculationMode.EVEN),
    MX(32, torch.float8_e5m2, torch.float8_e5m2),
]


@pytest.fixture(autouse=True)
def inductor_left_alone():
    """Some configs change Inductor's settings for the whole process."""
    saved = torch._inductor.config.save_config()
    yield
    torch._inductor.config.load_config(saved)


def model_of(dtype=torch.bfloat16):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(96, 160), torch.nn.LayerNorm(160), torch.nn.Linear(160, 32)]
    layers[0].weight.data *= torch.logspace(-2.5, 1, 160)[:, None]
    return torch.nn.Sequential(*layers).to(dtype)


def described(value):
    """Every attribute, with the bits of each tensor."""
    if not isinstance(value, torch.Tensor):
        return value
    layout = (type(value), value.dtype, value.shape, value.stride())
    if type(value) in (torch.Tensor, torch.nn.Parameter):
        return *layout, value.detach().flatten().view(torch.uint8).tolist()
    return *layout, value.requires_grad, {key: described(it) for key, it in vars(value).items()}


def outcome(quantize_, model, *arguments):
    try:
        quantize_(model := copy.deepcopy(model), *arguments)
    except (AssertionError, IndexError, RuntimeError, ValueError) as error:
        return repr(error)
    return {name: described(each) for name, each in model.named_parameters()}


def assert_as_torchao(model, config, filter_fn=None):
    """Returns whether a kernel ran."""
    kernels._runtime.native.take_trace()
    ours = outcome(kernels.weights.quantize_, model, config, filter_fn)
    assert ours == outcome(ao.quantize_, model, config, filter_fn)
    return bool(kernels._runtime.native.take_trace())


@pytest.mark.parametrize("config", ON_KERNELS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)
def test_the_kernels_give_torchaos_tensors(config, dtype):
    is_refused = (isinstance(config, MX) and dtype != torch.bfloat16) or (
        isinstance(config, mx.NVFP4WeightOnlyConfig) and dtype == torch.float16
    )
    assert assert_as_torchao(model_of(dtype), config) != is_refused


@pytest.mark.parametrize("config", ON_TORCHAO)
def test_other_configs_are_torchaos(config):
    assert not assert_as_torchao(model_of(), config)


@pytest.mark.parametrize("config", ON_KERNELS)
@pytest.mark.parametrize("shape", [(5, 40), (2, 16, 64), (64,)], ids=str)
def test_other_shapes_give_torchaos_tensors_or_its_error(config, shape):
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight = torch.nn.Parameter(torch.randn(shape).bfloat16())
    assert_as_torchao(layer, config)


def test_a_filter_and_names_choose_the_layers():
    config = ao.Int8WeightOnlyConfig()
    assert assert_as_torchao(model_of(), config, lambda module, name: name == "2")
    by_name = OrderedDict(
        [("0.weight", config), ("re:2", ao.Float8WeightOnlyConfig()), ("1", None)]
    )
    assert assert_as_torchao(model_of(), ao.FqnToConfig(by_name))


@pytest.mark.parametrize("config", [ON_KERNELS[at] for at in (0, 7, 10, 14, 15)])
def test_the_model_runs_and_is_saved_as_torchaos_is(config):
    ours, theirs, x = model_of(), model_of(), torch.randn(4, 96).bfloat16()
    kernels.weights.quantize_(ours, config)
    ao.quantize_(theirs, config)
    assert torch.equal(ours(x), theirs(x))
    assert type(ours[0].weight).__name__ in repr(ours)
    torch.save(ours.state_dict(), file := io.BytesIO())
    loaded = model_of()
    loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue())), assign=True)
    assert torch.equal(loaded(x), theirs(x))


@pytest.mark.parametrize("config", ON_KERNELS)
def test_weights_of_zero_stay_zero(config):
    layer = torch.nn.Linear(64, 16).bfloat16()
    layer.weight.data.zero_()
    kernels.weights.quantize_(layer, config)
    assert (layer.weight.dequantize() == 0).all()


def test_float32_scales_give_the_int8_configs_bits_for_small_float16_weights(library):
    layer = torch.nn.Linear(256, 64).half()
    layer.weight.data *= torch.logspace(-6, 0, 64).half()[:, None]
    found = library.quantize_blocks(layer.weight, "int8", scale_dtype=torch.float32)
    ao.quantize_(layer, ao.Int8WeightOnlyConfig())
    assert described(found.values) == described(layer.weight.qdata)
    assert described(found.scales) == described(layer.weight.scale)
