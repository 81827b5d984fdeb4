"""The tensor functions under torch's tracers and transforms."""

import importlib
import subprocess
import sys

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from opbench import kernels

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def per_tensor(x):
    return kernels.fake_quantize(x, 0.1, 0, -8, 7)


def per_row(x):
    scales = x.detach().abs().amax(1) / 9
    return kernels.fake_quantize(x, scales, torch.zeros_like(scales).int(), -8, 7, 0)


def strided(x):
    return kernels.fake_quantize(x.T[::2].bfloat16(), [0.1, 0.2] * 16, [0, 1] * 16, -8, 7, 0)


def packed(x):
    blocks = kernels.quantize_blocks(x, "uint4", 16, packed=True, scale_dtype=torch.float16)
    return kernels.dequantize_blocks(blocks, torch.bfloat16)


def nvfp4(x):
    blocks = kernels.quantize_blocks(x, "nvfp4", tensor_scale=x.abs().max() / (448 * 6))
    return kernels.dequantize_blocks(blocks)


def own_squares(x):
    scales = kernels.quantize_blocks(x, "fp8_e4m3", (2, 2)).scales * 2
    values, scales, _ = kernels.quantize_blocks(x, "fp8_e4m3", (2, 2), scales=scales)
    return kernels.dequantize_blocks(kernels.Blocks(values, scales))


def gguf(x):
    row = x.view(-1, 256)
    return kernels.dequantize_gguf(kernels.quantize_gguf(row, "Q4_K", row[0].abs()), "Q4_K")


FUNCTIONS = [per_tensor, per_row, strided, packed, nvfp4, own_squares, gguf]


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def compiled(function, x, **options):
    torch.compiler.reset()
    whole = torch.compile(function, fullgraph=True, backend="aot_eager", **options)
    whole(x)
    return whole


TRACERS = {
    "make_fx": lambda function, x: make_fx(function)(x),
    "before_dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
    "jit": torch.jit.trace,
    "compile": compiled,
    "export": lambda function, x: torch.export.export(Calling(function), (x,)).module(),
    "vmap": lambda function, x: lambda y: torch.vmap(function, 2)(torch.stack([x, y], 2))[1],
}


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.filterwarnings("ignore:torch.as_tensor results are registered as constants")
@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_trace_gives_the_eager_values_for_another_input(function, tracer):
    first, second = torch.randn(2, 4, 64)
    assert_same(TRACERS[tracer](function, first)(second), function(second))


@pytest.mark.parametrize("function", [per_row, packed, nvfp4])
def test_the_number_of_rows_may_be_dynamic(function):
    rows = {"x": {0: torch.export.Dim("rows")}}
    program = torch.export.export(Calling(function), (torch.randn(4, 64),), dynamic_shapes=rows)
    x = torch.randn(7, 64)
    assert_same(program.module()(x), function(x))
    assert_same(compiled(function, torch.randn(4, 64), dynamic=True)(x), function(x))


def test_a_compiled_function_follows_a_scale_that_changes():
    torch.compiler.reset()
    whole, x = (
        torch.compile(kernels.fake_quantize, fullgraph=True, backend="aot_eager"),
        torch.randn(9),
    )
    for step in range(1, 4):
        assert_same(
            whole(x, step / 10, step, -8, 7), kernels.fake_quantize(x, step / 10, step, -8, 7)
        )


def gradient_of(function, x, incoming):
    return torch.autograd.grad(function(x := x.clone().requires_grad_()), x, incoming)[0]


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_keeps_the_gradient(tracer):
    x, incoming = torch.randn(2, 4, 64)
    traced = TRACERS[tracer](per_row, torch.randn(4, 64))
    assert_same(gradient_of(traced, x, incoming), gradient_of(per_row, x, incoming))


def test_every_transform_sees_the_straight_through_gradient():
    x = torch.tensor([0.31, -5, torch.inf, torch.nan, 0.7])
    passed, incoming = torch.tensor([1.0, 0, 0, 0, 1]), torch.arange(1.0, 6)
    gradient = torch.func.grad(lambda x: per_tensor(x) @ incoming)
    assert_same(gradient(x), passed * incoming)
    assert_same(compiled(gradient, x)(x), passed * incoming)
    assert_same(torch.vmap(torch.func.grad(per_tensor))(x), passed)
    assert_same(torch.func.jvp(per_tensor, (x,), (incoming,)), (per_tensor(x), passed * incoming))
    with torch.autograd.forward_ad.dual_level():
        dual = per_tensor(torch.autograd.forward_ad.make_dual(x, incoming))
        assert_same(torch.autograd.forward_ad.unpack_dual(dual).tangent, passed * incoming)


def test_the_fake_kernels_describe_the_real_outputs():
    importlib.import_module("opbench.kernels.ops")
    x, one = torch.randn(4, 64).bfloat16(), torch.ones(())
    values, scales, points = kernels.quantize_blocks(x, "uint4", packed=True)
    for name, arguments in [
        ("fake_quantize", (x.T[::2].requires_grad_(), one, one, 0, 7, None)),
        ("quantize_blocks", (x.T, None, None, None, "int8", None, "floor", False, "float32")),
        ("dequantize_blocks", (values, scales, points, None, "uint4", None, True, "float16")),
        ("quantize_gguf", (x, "Q5_1", None)),
        ("dequantize_gguf", (kernels.quantize_gguf(x, "Q8_0"), "Q8_0", "bfloat16")),
    ]:
        results = torch.library.opcheck(getattr(torch.ops.opbench, name), arguments)
        assert set(results.values()) == {"SUCCESS"}


def test_a_trace_refuses_what_an_eager_call_does():
    with pytest.raises(ValueError, match="blocks of 16 do not divide"):
        make_fx(packed, tracing_mode="fake")(torch.ones(2, 24))
    with pytest.raises(ValueError, match="no gradient"):
        torch.func.grad(lambda it: kernels.fake_quantize(torch.ones(()), it, 0, 0, 7))(
            torch.ones(())
        )


FIRST_USE = """
import torch
from opbench import kernels
function = lambda x: kernels.fake_quantize(x, 0.5, 0, -8, 7)
print(torch.compile(function, fullgraph=True, backend="eager")(torch.tensor(1.4)).item())
"""


def test_the_first_use_may_be_inside_a_compiled_function():
    assert subprocess.check_output([sys.executable, "-c", FIRST_USE], text=True) == "1.5\n"
