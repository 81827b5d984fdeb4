import copy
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
SCALE_TYPES = [(format, {"scale_dtype": it}) for format in ("int8", "uint4") for it in DTYPES]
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


@pytest.mark.parametrize(("format", "options"), WAYS + SCALE_TYPES, ids=str)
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
        ({"format": "nvfp4", "tensor_scale": -1}, "finite and positive"),
        ({"format": "nvfp4", "tensor_scale": torch.ones(2, 1)}, r"one number, or of shape"),
        ({"block": (4, 16)}, "blocks of 4 rows do not divide the 2 rows"),
        ({"block": (1, 2, 16)}, r"\(rows, columns\)"),
        ({"x": torch.ones(48), "block": (1, 16)}, r"\(rows, columns\)"),
        ({"scale_dtype": "int8"}, "scale_dtype must be float32 or bfloat16 or float16"),
        ({"format": "nvfp4", "scale_dtype": "float32"}, "scale_dtype must be float8_e4m3fn"),
        ({"scales": torch.ones(2), "scale_dtype": "float16"}, "scale_dtype must be float32 here"),
        ({"scales": [1.0, 1.0]}, "float16 scales, not list"),
        ({"scales": torch.ones(2, 3)}, r"scales of shape \(2, 3\)"),
        ({"scales": torch.tensor([1, 0.0])}, "finite and positive in float32, not 0"),
        ({"scales": torch.tensor([1, 1e-5]).half()}, "finite and positive in float16"),
        ({"format": "fp8_e4m3", "scales": torch.tensor([1, torch.nan])}, "not nan"),
        ({"format": "nvfp4", "scales": torch.ones(2, 3)}, "must be float8_e4m3fn, not float32"),
        ({"format": "uint8", "scales": torch.ones(2)}, "needs zero points"),
        ({"scales": torch.ones(2), "zero_points": torch.tensor([0, 128])}, "from -128 to 127"),
        ({"zero_points": torch.tensor([0, 0])}, "need the scales"),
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


def on_every_isa(function):
    """Each must give the reference's bits, which it returns."""
    expected = function(reference)
    for isa in kernels.supported_isas():
        with kernels.use_isa(isa):
            found = function(kernels)
            assert list(map(bits, found)) == list(map(bits, expected)), isa
            assert bits(kernels.dequantize_blocks(found)) == bits(
                reference.dequantize_blocks(expected)
            )
    return expected


@every_way
@pytest.mark.parametrize("block", [(128, 128), (2, 16), (3, 6), (384, 384)], ids=str)
def test_a_block_of_several_rows_is_that_block_laid_flat(format, options, block, two_threads):
    def flat(x):
        height, length = block[0], block[1] * x.shape[-1] // 384
        return (
            x.view(4, -1, height, 384 // block[1], length).transpose(2, 3).flatten(3).flatten(0, 2)
        )

    x = (torch.randn(4, 384, 384) * torch.rand(384, 1)).bfloat16()
    x[0, 5, 7] = torch.nan
    found = kernels.quantize_blocks(x, format, block, **options)
    expected = kernels.quantize_blocks(flat(x), format, block[0] * block[1], **options)
    assert found.scales.shape == (4, 384 // block[0], 384 // block[1])
    assert bits(flat(found.values.view(torch.uint8))) == bits(expected.values.view(torch.uint8))
    assert bits(found.scales.view(-1, 1)) == bits(expected.scales)
    assert bits(flat(kernels.dequantize_blocks(found))) == bits(kernels.dequantize_blocks(expected))
    if block[0] < 384:
        corner = x[0, : 2 * block[0]]
        on_every_isa(lambda library: library.quantize_blocks(corner, format, block, **options))


def test_square_blocks_give_torchaos_bits_and_need_no_name(torchao, library):
    x = torch.randn(256, 384).bfloat16()
    scales = torchao.affine._choose_scale_float8(x, [128, 128])
    values = torchao.affine._quantize_affine_float8(x, scales)
    found = library.quantize_blocks(x, "fp8_e4m3", (128, 128))
    assert list(map(bits, found)) == [bits(values), bits(scales), None]
    expected = torchao.affine._dequantize_affine_float8(values, scales)
    assert bits(library.dequantize_blocks(Blocks(values, scales))) == bits(expected)


@every_way
@every_dtype
def test_the_chosen_scales_given_back_give_the_same_blocks(format, options, dtype):
    x = torch.randn(9, 96).to(dtype).index_fill(0, torch.tensor(4), 0)
    chosen = kernels.quantize_blocks(x, format, **options)
    options = options | {"scales": chosen.scales, "zero_points": chosen.zero_points}
    found = on_every_isa(lambda library: library.quantize_blocks(x, format, **options))
    assert list(map(bits, found)) == list(map(bits, chosen))
    assert found.scales.data_ptr() != chosen.scales.data_ptr()
    odd = awkward(dtype)[-6912::256].reshape(9, 96).clone()
    odd[0, :3] = torch.tensor([torch.nan, torch.inf, -6e4])
    on_every_isa(lambda library: library.quantize_blocks(odd, format, **options))


@pytest.mark.parametrize("format", ["int8", "int4", "uint4"])
@every_dtype
@pytest.mark.parametrize("scale_dtype", DTYPES, ids=str)
def test_a_callers_scales_give_quantize_affines_bits(torchao, format, dtype, scale_dtype):
    x = awkward(dtype)[::7].nan_to_num(0, torch.inf, -torch.inf)
    scales = (torch.rand(len(x), 1) * -9).exp().to(scale_dtype)
    storage, lowest, highest = torchao._INTEGERS[format]
    own = {"scales": scales, "zero_points": torch.randint(lowest, highest + 1, scales.shape)}
    found = on_every_isa(lambda library: library.quantize_blocks(x, format, **own))
    expected = torchao.affine.quantize_affine(x, [1, 32], *own.values(), storage, lowest, highest)
    assert bits(found.values) == bits(expected)


def test_each_expert_may_have_its_own_tensor_scale(torchao):
    x = (torch.randn(4, 6, 64) * torch.tensor([1, 0.01, 0, 50]).view(4, 1, 1)).bfloat16()
    overall = x.abs().amax((1, 2), keepdim=True).float() / (448 * 6)
    found = on_every_isa(lambda library: library.quantize_blocks(x, "nvfp4", tensor_scale=overall))
    theirs = torchao.nvfp4_tensor.NVFP4Tensor.to_nvfp4(x, per_tensor_scale=overall)
    back, used = kernels.dequantize_blocks(found), [0, 1, 3]
    assert bits(found.values[used]) == bits(theirs.qdata[used])
    assert bits(back[used]) == bits(theirs.dequantize(torch.float32)[used])
    assert (back[2] == 0).all() and torch.equal(found.tensor_scale, overall)
    flat = kernels.quantize_blocks(x, "nvfp4", tensor_scale=overall.flatten().tolist())
    assert bits(kernels.dequantize_blocks(flat)) == bits(back)


def test_zeros_may_have_the_tensor_scale_that_the_usual_formula_gives(library):
    blocks = library.quantize_blocks(torch.zeros(2, 16), "nvfp4", tensor_scale=torch.tensor(0.0))
    assert (library.dequantize_blocks(blocks) == 0).all()


@pytest.mark.parametrize("x", [torch.randn(4, 64), np.ones((4, 64), np.float32)], ids=type)
@pytest.mark.parametrize(
    ("format", "options"), [way for way in WAYS if way[1] and "scaling" not in way[1]], ids=str
)
def test_three_parts_that_lost_a_field_are_refused(library, x, format, options):
    blocks = library.quantize_blocks(x, format, **options)
    with pytest.raises(ValueError, match="three parts do not say"):
        library.dequantize_blocks(Blocks(*blocks))
    whole = Blocks(*blocks, format=format, **options)
    assert (library.dequantize_blocks(whole) == library.dequantize_blocks(blocks)).all()


def test_stored_parts_that_show_a_lost_field_are_refused(library):
    x = torch.randn(4, 64)
    scaled = library.quantize_blocks(x, "nvfp4", tensor_scale=x.abs().max() / (448 * 6))
    packed = library.quantize_blocks(x, "uint4", packed=True)
    scaled, packed = copy.deepcopy([tuple(scaled), tuple(packed)])
    with pytest.raises(ValueError, match="made with a tensor_scale"):
        library.dequantize_blocks(Blocks(*scaled))
    assert library.dequantize_blocks(Blocks(*scaled, format="nvfp4")).abs().max() == 448 * 6
    with pytest.raises(ValueError, match="not packed must be from 0 to 15"):
        library.dequantize_blocks(Blocks(*packed, format="uint4"))


@pytest.mark.parametrize("rows", [32, 128, 200])
def test_swizzled_scales_are_refused(torchao, library, rows):
    x = torch.randn(rows, 256)
    for theirs in (
        torchao.nvfp4_tensor.NVFP4Tensor.to_nvfp4(x, is_swizzled_scales=True),
        torchao.mx_tensor.MXTensor.to_mx(x, torch.float8_e4m3fn, is_swizzled_scales=True),
    ):
        with pytest.raises(ValueError, match="swizzled"):
            library.dequantize_blocks(Blocks(theirs.qdata, theirs.scale))
    assert library.dequantize_blocks(library.quantize_blocks(x, "nvfp4", 4)).shape == x.shape


@pytest.mark.parametrize("format", ["mxfp8", "mxfp4", "nvfp4"])
def test_scales_of_one_byte_may_be_uint8_if_the_format_is_named(library, format):
    values, scales, _ = blocks = library.quantize_blocks(torch.randn(4, 64), format)
    found = library.dequantize_blocks(Blocks(values, scales.view(torch.uint8), format=format))
    assert bits(found) == bits(library.dequantize_blocks(blocks))
    with pytest.raises(TypeError, match="do not fit any format"):
        library.dequantize_blocks(Blocks(values, scales.view(torch.uint8)))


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


@pytest.mark.parametrize("format", ["mxfp8", "mxfp4"])
def test_every_mx_code_and_scale_gives_the_references_bfloat16(format):
    """Each call has one scale, since a tile skips rounding only if all of its scales allow that."""
    blocks = kernels.quantize_blocks(torch.ones(16, 32), format)
    codes = blocks.values.view(torch.uint8).view(-1)
    codes.copy_(torch.arange(len(codes)) % 256)
    for scale in range(256):
        blocks.scales.view(torch.uint8).fill_(scale)
        expected = bits(reference.dequantize_blocks(blocks, "bfloat16"))
        for isa in kernels.supported_isas():
            with kernels.use_isa(isa):
                assert bits(kernels.dequantize_blocks(blocks, "bfloat16")) == expected, (isa, scale)
