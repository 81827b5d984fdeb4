import re

import pytest
import torch
from commands import opbench, saved
from torch.utils.flop_counter import FlopCounterMode

from opbench import Skip, kernels
from opbench.benchmarks._checks import check_quantized
from opbench.benchmarks._variants import from_torch
from opbench.benchmarks.everyday import Conv2d, LayerNorm, MatMul


def test_every_short_case_passes_its_check_on_every_instruction_set():
    variants = ",".join(
        [
            "reference",
            "optimized",
            "torch",
            "torch_qnnpack",
            "onnxruntime",
            "approximate",
            "one_thread",
            "tensors",
            *kernels.supported_isas(),
        ]
    )
    done = opbench("run", "--variants", variants, "-o", "out.json", "--rounds=1", "--processes=1")
    assert done.returncode == 0, done.stderr
    for result in saved()["results"]:
        if re.search("uneven windows|misplaces channels-last", str(result["reason"])):
            continue
        assert (result["status"], result["check"]) == ("ok", "passed"), result
        if result["variant"] in kernels.supported_isas():
            assert result["ran"]["isa"] == result["variant"]


def test_the_float_operators_pass_their_checks_in_the_other_dtypes():
    chosen = ["--operators=Add,MatMul,Conv2d,LayerNorm,Softmax", "--tag-filter=long"]
    done = opbench("run", *chosen, "-o", "out.json", "--rounds=1", "--processes=1")
    assert done.returncode == 0, done.stderr
    assert {(r["params"]["dtype"], r["direction"], r["check"]) for r in saved()["results"]} == {
        (dtype, direction, "passed")
        for dtype in ("torch.float64", "torch.bfloat16")
        for direction in ("forward", "backward")
    }


@pytest.mark.parametrize(
    ("dtype", "error"), [(torch.float64, 1e-12), (torch.float32, 1e-4), (torch.bfloat16, 0.05)]
)
def test_the_float_check_allows_rounding_and_no_more(dtype, error):
    expected = torch.ones(8, dtype=dtype)
    LayerNorm().check("torch", expected + torch.finfo(dtype).eps, expected)
    with pytest.raises(AssertionError):
        LayerNorm().check("torch", expected + error, expected)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (MatMul, {"M": 3, "N": 5, "K": 7}),
        (Conv2d, {"shape": (2, 4, 9, 6), "out_channels": 6, "kernel": 3}),
        (Conv2d, {"shape": (1, 4, 9, 6), "out_channels": 6, "kernel": 2}),
        (Conv2d, {"shape": (3, 4, 9, 12), "out_channels": 6, "kernel": 3, "groups": 2}),
        (Conv2d, {"shape": (1, 3, 9, 12), "out_channels": 2, "kernel": 5, "stride": 2}),
        (Conv2d, {"shape": (1, 3, 9, 12), "out_channels": 2, "kernel": 3, "padding": 0}),
    ],
)
def test_the_declared_flops_are_those_that_torch_counts(kind, params):
    instance = kind()
    instance.setup(**params)
    with FlopCounterMode(display=False) as counter:
        instance.in_torch()()
    assert instance.flops() == counter.get_total_flops() > 0


def test_every_bundled_config_is_valid():
    assert opbench("list", "--tag-filter", "all").returncode == 0


@pytest.mark.parametrize(
    ("variant", "changed", "by"), [("optimized", 1, 1), ("torch", 1, 2), ("torch", 3, 1)]
)
def test_the_tolerance_is_for_peers_only_and_is_narrow(variant, changed, by):
    def quantized():
        return kernels.quantize_per_channel(torch.zeros(1, 20_000), [1], [0], 0, "qint8")

    actual = quantized()
    actual.values[0, 0] = 1
    check_quantized("torch", actual, quantized(), off_by_one=1e-4)
    actual.values[0, :changed] = by
    with pytest.raises(AssertionError):
        check_quantized(variant, actual, quantized(), off_by_one=1e-4)


def test_an_operator_that_torch_has_dropped_is_a_skip():
    with pytest.raises(Skip, match=r"this torch has no torch\.ao\.gone"):
        from_torch("torch.ao.gone")
