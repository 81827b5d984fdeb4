import functools
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import torch

from opbench import kernels
from opbench.kernels import Blocks, reference

DTYPES = [torch.float32, torch.bfloat16, torch.float16]
FORMATS = ["int8", "int4", "uint8", "uint4", "fp8_e4m3", "fp8_e5m2", "mxfp8", "mxfp4", "nvfp4"]
WAYS = [
    *[(format, {}) for format in FORMATS],
    ("int4", {"packed": True}),
    ("uint4", {"packed": True}),
    ("mxfp8", {"scaling": "rceil"}),
    ("mxfp4", {"scaling": "rceil"}),
    ("nvfp4", {"tensor_scale": 0.00173}),
]
every_way = pytest.mark.parametrize(("format", "options"), WAYS, ids=str)
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


@pytest.fixture(scope="module")
def torchao():
    pytest.importorskip("torchao", minversion="0.18")
    from opbench.benchmarks import _torchao

    return _torchao


def by_torchao(torchao, x, format, block, scaling="floor", tensor_scale=None, packed=False):
    """Gives the three parts in our shapes, and the tensor's scale as torchao takes it."""
    if x.dtype == torch.float16 and format.startswith(("mx", "nv")):
        x = x.float()  # It refuses float16 there, and widens the other types.
    overall = None if tensor_scale is None else torch.tensor(tensor_scale)
    values, *qparams = torchao.quantize(x, format, block, scaling, overall)
    if packed:
        values = torchao.fp4.pack_uint4(values.view(torch.uint8) & 15)
    return [values, *(it if it is None else it.view(len(x), -1) for it in qparams)], overall


@functools.cache
def awkward(dtype):
    """Rows of 32 with every 16-bit value, ties, zeros, denormals, infinities and NaN."""
    generator = torch.Generator().manual_seed(0)
    narrow = torch.bfloat16 if dtype == torch.float32 else dtype
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(narrow).to(dtype)
    # These hold each value beside its neighbours, beside any others, and as its block's largest.
    shuffled = every[torch.randperm(2**16, generator=generator)]
    below = torch.rand(2**15, 32, generator=generator) * 2 - 1
    below[:, 5] = 1
    largest = (below * every[2**15 :, None].float())[::3]
    ties = torch.randint(-24, 25, (512, 32), generator=generator) / 4
    normal = torch.randn(512, 32, generator=generator)
    edges = torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan, 1e-45, -1e-40])
    sprinkled = normal[:7].index_copy(1, torch.tensor([9]), edges[:, None])
    parts = [every, shuffled, largest, ties, normal, normal.relu(), sprinkled, torch.zeros(32)]
    return torch.cat([part.to(dtype).view(-1, 32) for part in parts])


def bits(tensor):
    return (
        None
        if tensor is None
        else (tensor.dtype, tensor.shape, tensor.view(torch.uint8).numpy().tobytes())
    )


def assert_same_or_both_nan(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    ours, theirs = ours.float(), theirs.float()
    is_same = ours.view(torch.int32) == theirs.view(torch.int32)
    assert (is_same | ours.isnan() & theirs.isnan()).all()


@every_way
@every_dtype
def test_every_instruction_set_gives_the_references_bits(format, options, dtype):
    x = awkward(dtype)
    expected = reference.quantize_blocks(x, format, **options)
    back = reference.dequantize_blocks(expected, dtype)
    for isa in kernels.supported_isas():
        with kernels.use_isa(isa):
            found = kernels.quantize_blocks(x, format, **options)
            assert list(map(bits, found)) == list(map(bits, expected)), isa
            assert bits(kernels.dequantize_blocks(found, dtype)) == bits(back), isa


@every_way
def test_blocks_of_any_length_give_the_references_bits(format, options, two_threads):
    sizes = [(2, 700), (6, 9), (10, 9), (16, 33), (24, 301), (48, 90), (98, 5), (70_000, 9)]
    is_packed = options.get("packed") or "fp4" in format
    for block, count in sizes + ([] if is_packed else [(1, 9), (3, 9), (65, 9)]):
        x = torch.randn(count, block).bfloat16()
        found, expected = (
            library.quantize_blocks(x.view(1, -1), format, block, **options)
            for library in (kernels, reference)
        )
        assert list(map(bits, found)) == list(map(bits, expected)), block
        assert bits(kernels.dequantize_blocks(found)) == bits(reference.dequantize_blocks(found))


@every_way
@every_dtype
def test_it_gives_torchaos_bits_except_where_documented(torchao, format, options, dtype):
    x, block = awkward(dtype), 16 if format == "nvfp4" else 32
    ours = kernels.quantize_blocks(x, format, **options)
    (values, scales, zero_points), overall = by_torchao(torchao, x, format, block, **options)
    assert_same_or_both_nan(ours.scales, scales)
    if format.startswith("fp8"):  # Torchao divides 0 by 0 where a scale is 0.
        values = torch.where((scales == 0) & (x == 0), 0, values.float()).to(values.dtype)
    # What NaN becomes as an integer or in 4 bits depends on the CPU and on its payload.
    defined = scales.float().isfinite().all(1) | ("fp8" in format)
    assert_same_or_both_nan(ours.values[defined], values[defined])
    if zero_points is not None:
        assert bits(ours.zero_points[defined]) == bits(zero_points[defined])
    for wanted in [] if options.get("packed") else DTYPES:
        # Torchao first rounds an MX scale to the output's type, and float16 cannot hold them all.
        first = torch.float32 if format.startswith("mx") and wanted == torch.float16 else wanted
        expected = torchao.dequantize(ours, format, block, first, overall).to(wanted)
        assert_same_or_both_nan(kernels.dequantize_blocks(ours, wanted), expected)


@pytest.mark.parametrize(("format", "largest"), [("mxfp8", 448), ("mxfp4", 6)])
def test_rceil_rounds_its_logarithm_as_torchao_does(torchao, library, format, largest):
    powers = (largest * 2.0 ** torch.arange(-132, 119).double()).float()
    near = (powers.view(torch.int32)[:, None] + torch.arange(-3, 200).int()).view(torch.float32)
    x = near.view(-1, 1).expand(-1, 2).contiguous()
    ours = library.quantize_blocks(x, format, 2, scaling="rceil")
    assert list(map(bits, ours)) == list(map(bits, torchao.quantize(x, format, 2, "rceil")))


@every_way
def test_zeros_come_back_and_nan_stays_in_its_block(library, format, options):
    x = torch.zeros(3, 32)
    x[1], x[2] = torch.nan, 1
    back = library.dequantize_blocks(library.quantize_blocks(x, format, **options))
    assert (back[0] == 0).all() and back[1].isnan().all()
    assert (back[2] - 1).abs().max() < 0.07


def test_arrays_give_arrays_in_any_layout(library):
    x = np.random.default_rng(0).standard_normal((64, 3, 2), np.float32).astype(ml_dtypes.bfloat16)
    found = library.quantize_blocks(x.T, "mxfp8")
    assert (found.values.dtype, found.values.shape) == (ml_dtypes.float8_e4m3fn, (2, 3, 64))
    assert (found.scales.dtype, found.scales.shape) == (ml_dtypes.float8_e8m0fnu, (2, 3, 2))
    tensors = library.quantize_blocks(torch.from_numpy(x.T.astype(np.float32)), "mxfp8")
    back = library.dequantize_blocks(found, ml_dtypes.bfloat16)
    assert back.dtype == ml_dtypes.bfloat16
    assert back.tobytes() == bits(library.dequantize_blocks(tensors, "bfloat16"))[2]
    swapped = library.quantize_blocks(x.T.astype(">f4"), "mxfp8")
    assert swapped.values.tobytes() == found.values.tobytes()


@pytest.mark.parametrize("format", FORMATS)
def test_the_three_parts_are_enough_to_come_back(library, format):
    weight = torch.nn.Parameter(torch.randn(4, 64).bfloat16())
    blocks = library.quantize_blocks(weight, format)
    expected = bits(library.dequantize_blocks(blocks))
    assert bits(library.dequantize_blocks(Blocks(*blocks))) == expected
    squeezed = Blocks(*(part if part is None else part.squeeze(-1) for part in blocks))
    assert bits(library.dequantize_blocks(squeezed)) == expected


def test_a_pickle_keeps_what_the_three_parts_do_not_say(library):
    blocks = library.quantize_blocks(np.ones((2, 16), np.float32), "nvfp4", tensor_scale=1 / 6)
    np.testing.assert_allclose(library.dequantize_blocks(pickle.loads(pickle.dumps(blocks))), 1)


@pytest.mark.parametrize("shape", [(0, 32), (3, 0), (0,)])
@pytest.mark.parametrize("format", ["int8", "uint4", "nvfp4"])
def test_empty_input_comes_back_empty(library, format, shape):
    assert (
        library.dequantize_blocks(library.quantize_blocks(torch.ones(shape), format)).shape == shape
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "int4"}, "blocks of 32 do not divide the last axis, which has 48"),
        ({"block": 0}, "blocks of 0"),
        ({"format": "fp4"}, "one of int8, int4"),
        ({"format": "mxfp4", "block": 3}, "must be even"),
        ({"packed": True}, "only 4-bit"),
        ({"scaling": "rceil"}, "for mxfp8 and mxfp4"),
        ({"scaling": "even"}, "'floor' or 'rceil'"),
        ({"tensor_scale": 2}, "for nvfp4"),
        ({"format": "nvfp4", "tensor_scale": 0}, "finite and positive"),
        ({"x": torch.ones(2, 48).double()}, "not float64"),
        ({"x": torch.tensor(1.0)}, "at least one"),
    ],
)
def test_bad_arguments_are_named(library, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        library.quantize_blocks(**{"x": torch.ones(2, 48), "format": "int8"} | arguments)


def test_parts_that_do_not_fit_are_refused(library):
    values, scales, zero_points = library.quantize_blocks(torch.ones(2, 96), "uint4")
    for blocks, message in [
        (Blocks(values, scales[:1], zero_points), "scales of shape"),
        (Blocks(values[:, :95], scales, zero_points), "scales of shape"),
        (Blocks(values, scales, zero_points[:, :1]), "zero points of shape"),
        (Blocks(values, scales), "needs zero points"),
        (Blocks(values, scales, zero_points, "mxfp8"), "do not fit mxfp8"),
        (Blocks(values, scales, zero_points, packed=True), "need a format"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            library.dequantize_blocks(blocks)


def test_it_needs_no_memory_beyond_its_outputs():
    x = torch.randn(1024, 1024).bfloat16()
    tracemalloc.start()
    blocks = kernels.quantize_blocks(x, "uint4")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.05 * sum(part.nbytes for part in blocks)


def test_a_huge_output_is_reused_only_once_nothing_refers_to_it():
    blocks = kernels.quantize_blocks(torch.ones(2048, 4096), "fp8_e4m3")
    corner = kernels.dequantize_blocks(blocks)[0, :4]
    zeros = kernels.dequantize_blocks(Blocks(blocks.values, blocks.scales * 0))
    assert corner.tolist() == pytest.approx([1] * 4)
    address = zeros.data_ptr()
    del zeros
    again = kernels.dequantize_blocks(blocks)
    assert again.data_ptr() == address and (again == corner[0]).all()
