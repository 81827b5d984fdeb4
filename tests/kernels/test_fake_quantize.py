import numpy as np
import pytest
import torch

from opbench import kernels

DTYPES = [torch.float32, torch.bfloat16, torch.float16]


def output_and_gradient(function, x, incoming):
    x = x.detach().requires_grad_()
    out = function(x)
    return out, torch.autograd.grad(out, x, incoming)[0]


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("qparams", [(0.1, 3, 0, 255), (0.5, -1, -8, 7), (3e-4, 0, -32768, 32767)])
def test_per_tensor_equals_torch_on_every_16_bit_value(library, dtype, qparams):
    every = torch.arange(-(2**15), 2**15).to(torch.int16)
    x = every.view(torch.float16 if dtype == torch.float32 else dtype).to(dtype)
    incoming = x.flip(0)
    theirs = output_and_gradient(
        lambda x: torch.fake_quantize_per_tensor_affine(x, *qparams), x, incoming
    )
    for isa in kernels.supported_isas():
        with kernels.use_isa(isa):
            ours = output_and_gradient(lambda x: library.fake_quantize(x, *qparams), x, incoming)
        assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 5, 9, 9), 1), ((70, 3, 3, 3), 0), ((1, 2, 1, 3), 3)]
)
def test_per_channel_equals_torch(library, dtype, layout, shape, axis):
    x = (torch.randint(-80, 80, shape) / 8).to(dtype, memory_format=layout)
    scales = torch.tensor([0.25, 0.031, 1.0]).repeat(30)[: shape[axis]]
    zero_points = torch.randint(-8, 8, (shape[axis],), dtype=torch.int32)
    for incoming in (torch.randn(shape).to(dtype), torch.ones((), dtype=dtype).expand(shape)):
        ours = output_and_gradient(
            lambda x: library.fake_quantize(x, scales, zero_points, -8, 7, axis), x, incoming
        )
        theirs = output_and_gradient(
            lambda x: torch.fake_quantize_per_channel_affine(x, scales, zero_points, axis, -8, 7),
            *(x, incoming),
        )
        assert_same(ours, theirs)
        assert ours[0].is_contiguous(memory_format=layout)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_input_and_the_output_may_be_changed_in_place(library, dtype):
    leaf = torch.tensor([-9.0, 1, 2, 9], dtype=dtype, requires_grad=True)
    x = leaf * 1
    out = library.fake_quantize(x, torch.tensor([1.0]), torch.tensor([0]), -8, 7)
    x.zero_()
    out.mul_(3).sum().backward()
    assert leaf.grad.tolist() == [0, 3, 3, 0]


def test_it_has_a_second_derivative(library):
    x = torch.tensor([1.2, 99], requires_grad=True)
    loss = library.fake_quantize(x, 1, 0, 0, 15).square().sum()
    [first] = torch.autograd.grad(loss, x, create_graph=True)
    assert torch.autograd.grad(first.sum(), x)[0].tolist() == [2, 0]


def test_an_array_gives_an_array_and_a_strided_tensor_its_own_gradient(library):
    out = library.fake_quantize(np.array([0.26, np.inf], np.float16), 0.5, 1, 0, 3)
    assert (out.dtype, out.tolist()) == (np.float16, [0.5, 1])
    leaf = torch.arange(12.0).view(3, 4).requires_grad_()
    library.fake_quantize(leaf.T[::2], 1, 0, 0, 5).sum().backward()
    assert leaf.grad.tolist() == [[1, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0, 0, 255), "finite and positive"),
        ((1, 16, 0, 15), "from 0 to 15"),
        ((1, 0, 5, 0), "in order"),
        (([1, 1], [0, 0], 0, 15, 1), "3 channels"),
        ((torch.ones(1, requires_grad=True), 0, 0, 15), "no gradient"),
    ],
)
def test_bad_arguments_are_named(library, arguments, message):
    with pytest.raises(ValueError, match=message):
        library.fake_quantize(torch.ones(2, 3), *arguments)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("group", [8, 16, 24, 32, 63])
def test_groups_give_the_references_bits(dtype, group, two_threads):
    x, incoming = torch.randn(2, 40_001 if group == 32 else 9, group).to(dtype)
    arguments = (torch.rand(len(x)) + 0.01, torch.randint(-8, 8, [len(x)]), -8, 7, 0)
    reference = kernels.reference.fake_quantize
    expected = output_and_gradient(lambda x: reference(x, *arguments), x, incoming)
    for isa in kernels.supported_isas():
        with kernels.use_isa(isa):
            found = output_and_gradient(lambda x: kernels.fake_quantize(x, *arguments), x, incoming)
        assert_same(found, expected)
