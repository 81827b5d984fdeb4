"""The checks of the block formats' and fake quantization's benchmarks, without processes."""

import importlib.util
import runpy
import sys
from functools import partial
from types import SimpleNamespace
from typing import get_args

import pytest
import torch
from commands import REPOSITORY

import opbench
from opbench import kernels
from opbench.benchmarks import binary, blocks, min_max, pooling, quantize, unary
from opbench.benchmarks._compiled import compiled
from opbench.benchmarks.blocks import DequantizeBlocks, QuantizeBlocks
from opbench.benchmarks.fake_quantize import FakeQuantize

needs_torchao = pytest.mark.skipif(not importlib.util.find_spec("torchao"), reason="no torchao")


@pytest.fixture(autouse=True)
def without_compiling(monkeypatch):
    """Compiling takes seconds, so the code that would be compiled runs as it is."""
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)
    with torch._dynamo.config.patch(recompile_limit=8, accumulated_recompile_limit=256):
        yield  # The limits are put back afterwards.


def set_up(kind, **params):
    torch.manual_seed(0)
    instance = kind()
    instance.setup(**params)
    return instance


def output_of(instance, variant):
    made = getattr(instance, variant)()
    if not isinstance(made, opbench.Timed):
        return made()
    output = made.call()
    return made.result() if made.result else output


def check(instance, *variants):
    for variant in variants:
        instance.check(variant, output_of(instance, variant), output_of(instance, "reference"))


@needs_torchao
@pytest.mark.parametrize("kind", [QuantizeBlocks, DequantizeBlocks])
@pytest.mark.parametrize(
    "params",
    [
        *({"format": format} for format in get_args(blocks.Format)),
        {"format": "uint4", "block": 64, "dtype": torch.float16},
        {"format": "mxfp4", "scaling": "rceil", "dtype": torch.float32},
        {"format": "nvfp4", "tensor_scale": 0.002},
    ],
    ids=str,
)
def test_every_format_passes_its_check(kind, params):
    check(set_up(kind, shape=(8, 128), **params), "optimized", "torchao", "compiled")


@pytest.mark.parametrize("part", range(3))
def test_one_wrong_bit_in_any_part_fails_the_check(part):
    instance = set_up(QuantizeBlocks, shape=(8, 128), format="uint4")
    actual = output_of(instance, "optimized")
    actual[part].view(torch.uint8)[3, 2] ^= 1
    with pytest.raises(AssertionError):
        instance.check("torchao", actual, output_of(instance, "reference"))


def test_compiled_code_may_not_be_less_accurate():
    instance = set_up(QuantizeBlocks, shape=(8, 128), format="uint4")
    actual = output_of(instance, "optimized")
    actual.values[0] ^= 1
    with pytest.raises(AssertionError, match="squared error"):
        instance.check("compiled", actual, output_of(instance, "reference"))


@pytest.mark.parametrize(
    ("format", "written"), [("int8", 128 + 2), ("uint4", 128 + 4 * 6), ("nvfp4", 64 + 8)]
)
def test_the_bytes_moved_count_the_scales_and_the_zero_points_that_matter(format, written):
    params = {"shape": (3, 128), "format": format}
    assert set_up(QuantizeBlocks, **params).bytes_moved() == (3 * 256, 3 * written)
    assert set_up(DequantizeBlocks, **params).bytes_moved() == (3 * written, 3 * 256)


def test_without_torchao_its_variants_are_skipped(monkeypatch):
    monkeypatch.setitem(sys.modules, "opbench.benchmarks._torchao", None)
    instance = set_up(QuantizeBlocks, shape=(1, 32), format="mxfp8")
    for variant in (instance.torchao, instance.compiled):
        with pytest.raises(opbench.Skip, match="the torchao extra"):
            variant()


def test_code_that_does_not_compile_is_skipped_with_the_reason():
    def failing():
        raise torch._dynamo.exc.TorchDynamoException("no C++ compiler\n\nSet TORCH_LOGS for more")

    with pytest.raises(opbench.Skip, match=r"fails on it: no C\+\+ compiler$"):
        compiled(failing)


@pytest.mark.parametrize("dtype", ["torch.quint8", "torch.qint8", "torch.qint32"])
@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (quantize.QuantizePerTensor, {"shape": (2, 3, 40)}),
        (quantize.QuantizePerChannel, {"C": 2, "M": 3, "N": 40, "axis": -2}),
        (quantize.Dequantize, {"shape": (2, 3, 40)}),
        (quantize.Dequantize, {"shape": (2, 3, 40), "axis": 1}),
    ],
)
def test_the_formulas_for_the_compiler_pass_the_checks(kind, params, dtype):
    check(set_up(kind, dtype=dtype, **params), "plain", "compiled", "tensors")


@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize(
    ("kind", "params"),
    [
        *(
            (FakeQuantize, {"axis": axis, "symmetric": it})
            for axis in (None, 1)
            for it in (False, True)
        ),
        (FakeQuantize, {"axis": 0, "dtype": torch.bfloat16}),
        (min_max.MinMaxObserver, {}),
        (min_max.PerChannelMinMaxObserver, {"axis": 1}),
        *((unary.QAddScalar, {"c": c}) for c in (1, 3)),
        *((unary.QMulScalar, {"c": c}) for c in (0.5, -0.5)),
        *((kind, {}) for kind in (unary.QRelu6, unary.QSigmoid, unary.QHardswish, binary.QAdd)),
        (binary.QMul, {"broadcast": True, "dtype": "torch.qint8"}),
        (pooling.QAdaptiveAvgPool2d, {"output_size": 5}),
    ],
)
def test_the_other_plain_formulas_pass_the_checks(kind, params, layout):
    check(set_up(kind, shape=(2, 8, 24, 24), layout=layout, **params), "plain", "compiled")


def test_the_plain_formula_is_no_peer_for_a_gradient():
    with pytest.raises(opbench.Skip, match="no straight-through gradient"):
        set_up(FakeQuantize, shape=(4,), training=True).plain()


@pytest.mark.parametrize("axis", [None, 1])
def test_a_training_step_gives_torchs_values_and_gradients(axis):
    instance = set_up(FakeQuantize, shape=(4, 8, 64), axis=axis, training=True)
    check(instance, "optimized", "torch_default")
    _, gradient = output_of(instance, "optimized")
    assert 0 < (gradient == 0).sum() < gradient.numel() / 10


@needs_torchao
def test_the_gpt2_example_compares_every_matrix_of_a_file():
    weights = {"wte": torch.randn(8, 64), "bias": torch.randn(64), "fc": torch.randn(4, 32)}
    pytest.importorskip("safetensors.torch").save_file(weights, "model.safetensors")
    example = runpy.run_path(str(REPOSITORY / "examples/gpt2.py"))
    for format in example["FORMATS"]:
        params = {"file": "model.safetensors", "dtype": torch.bfloat16, "format": format}
        check(instance := set_up(example["QuantizeEveryMatrix"], **params), "optimized")
    assert instance.matrices.keys() == {"wte", "fc"}
    expected = output_of(instance, "reference")
    instance.matrices["fc"].neg_()
    with pytest.raises(AssertionError, match="fc differs"):
        instance.check("optimized", output_of(instance, "optimized"), expected)


@needs_torchao
def test_the_torchao_example_compares_the_tensors(monkeypatch):
    class Model(torch.nn.Sequential):
        def forward(self, tokens):
            return SimpleNamespace(logits=super().forward(tokens))

    example = runpy.run_path(str(REPOSITORY / "examples/torchao_model.py"))
    model = Model(torch.nn.Embedding(32, 64), torch.nn.Linear(64, 32)).bfloat16()
    arguments = ("int4", model, SimpleNamespace(input_ids=torch.tensor([[1, 2]])), 1)
    assert example["row_of"](*arguments).startswith("| int4 | equal |")
    assert type(model[1].weight) is torch.nn.Parameter
    other = example["CONFIGS"]["nvfp4"]
    quantize_ = partial(kernels.weights.quantize_, config=other)
    monkeypatch.setattr(kernels.weights, "quantize_", lambda model, _: quantize_(model))
    with pytest.raises(SystemExit, match="tensors differ"):
        example["row_of"](*arguments)
