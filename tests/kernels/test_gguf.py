"""The GGUF types, against bytes that ggml gave for our inputs.

`make test-ggml` also checks against ggml itself. Running this file stores its bytes anew.
"""

import functools
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

from opbench import kernels
from opbench.benchmarks.gguf_types import QuantizeGGUF
from opbench.kernels import reference

STORED = Path(__file__).with_name("ggml_bytes.npz")
TYPES = ["Q8_0", "Q4_0", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
WAYS = [(type, None) for type in TYPES]
WAYS += [(type, importance) for type in TYPES[4:] for importance in ("even", "wild")]
every_type = pytest.mark.parametrize("type", TYPES)
every_way = pytest.mark.parametrize(("type", "importance"), WAYS)
needs_ggml = pytest.mark.skipif(not os.environ.get("OPBENCH_TEST_GGML"), reason="make test-ggml")


def awkward(exponents):
    """Random, constant, nearly constant, one-sided, sparse and tied rows, at each power of two."""
    random = np.random.default_rng(0)
    normal = random.standard_normal((len(exponents), 512))
    constant = normal[:, :16].repeat(32, 1)
    uneven = normal * 2.0 ** random.integers(-30, 1, (len(normal), 32)).repeat(16, 1)
    kinds = [normal, constant, constant + normal * 1e-6, abs(normal), -abs(normal), uneven]
    kinds += [normal * (normal < -1.7), np.rint(normal * 8).clip(-16, 16) / 2]
    rows = np.vstack(
        [*(kind * 2.0 ** np.array(exponents)[:, None] for kind in kinds), normal[:1] * 0]
    )
    importance = {"even": random.random(512), "wild": np.exp(8 * normal[0]) * (normal[1] > 0)}
    arrays = {"x": rows.clip(-3.4e38, 3.4e38), **importance}
    return {name: each.astype(np.float32) for name, each in arrays.items()}


def by_ggml(x, type, importance=None):
    benchmark = QuantizeGGUF()
    benchmark.setup(x.shape, type)
    benchmark.x = torch.from_numpy(x)
    benchmark.importance = None if importance is None else torch.from_numpy(importance)
    return benchmark.ggml()().numpy()


@functools.cache
def stored():
    return dict(np.load(STORED))


def on_every_path(function):
    yield function(reference)
    for isa in kernels.supported_isas():
        with kernels.use_isa(isa):
            yield function(kernels)


def assert_quantizes_to(expected, *arguments):
    for found in on_every_path(lambda library: library.quantize_gguf(*arguments)):
        np.testing.assert_array_equal(found, expected, strict=True)


@every_way
def test_every_path_gives_ggmls_stored_bytes(type, importance):
    expected = stored()[f"{type} {importance}"]
    assert_quantizes_to(expected, stored()["x"], type, stored().get(importance))


@needs_ggml
@every_way
def test_every_path_gives_ggmls_bytes_at_every_power_of_two(type, importance):
    inputs = awkward(range(-150, 128))
    arguments = (inputs["x"], type, inputs.get(importance))
    assert_quantizes_to(by_ggml(*arguments), *arguments)
    again = by_ggml(stored()["x"], type, stored().get(importance))
    np.testing.assert_array_equal(again, stored()[f"{type} {importance}"])


@needs_ggml
@every_type
def test_every_matrix_of_gpt2_gets_ggmls_bytes(type):
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = load_file(hf_hub_download("openai-community/gpt2", "model.safetensors"))
    matrices = [x for x in weights.values() if x.ndim == 2]
    assert len(matrices) == 50
    for x in matrices:
        expected = by_ggml(x, type)
        for isa in kernels.supported_isas():
            with kernels.use_isa(isa):
                assert np.array_equal(kernels.quantize_gguf(x, type), expected), isa


@every_type
def test_any_bytes_decode_as_the_gguf_package_decodes_them(type):
    gguf = pytest.importorskip("gguf")
    member, made = gguf.GGMLQuantizationType[type], stored()[f"{type} None"]
    data = np.vstack([made, np.random.default_rng(0).integers(0, 256, made.shape, np.uint8)])
    with np.errstate(all="ignore"):
        wide = gguf.dequantize(data, member)
        for dtype in (np.float32, np.float16, ml_dtypes.bfloat16):
            expected = np.where(np.isnan(wide), np.float32("nan"), wide).astype(dtype)
            decode = lambda library, to=dtype: library.dequantize_gguf(data, member, to)  # noqa: E731
            for found in on_every_path(decode):
                assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
                assert found.tobytes() == expected.tobytes()


@every_type
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_a_strided_tensor_gives_a_tensor_of_its_rows_bytes(library, type, dtype):
    x = torch.randn(256, 3, 2).to(dtype).permute(1, 2, 0).requires_grad_()
    data = library.quantize_gguf(x, type)
    expected = reference.quantize_gguf(x.detach().float().reshape(6, 256).numpy(), type)
    assert torch.equal(data, torch.from_numpy(expected).view(3, 2, -1))
    back = library.dequantize_gguf(data[::2], type, dtype)
    torch.testing.assert_close(back, x[::2], rtol=0, atol=0.6)


@pytest.mark.parametrize("type", ["Q4_0", "Q4_K"])
def test_threads_give_the_same_bytes_and_see_a_nan_in_any_part(type, two_threads):
    x, importance = torch.randn(701, 768), torch.rand(768) if type == "Q4_K" else None
    data = kernels.quantize_gguf(x, type, importance)
    assert torch.equal(data, torch.stack([kernels.quantize_gguf(it, type, importance) for it in x]))
    rows = [kernels.dequantize_gguf(row, type) for row in data]
    assert torch.equal(kernels.dequantize_gguf(data, type), torch.stack(rows))
    x[-1, -1] = torch.nan
    with pytest.raises(ValueError, match="NaN or infinity"):
        kernels.quantize_gguf(x, type)


@every_type
@pytest.mark.parametrize("shape", [(0, 256), (2, 0)])
def test_empty_input_comes_back_empty(library, type, shape):
    data = library.quantize_gguf(np.empty(shape, np.float32), type)
    assert library.dequantize_gguf(data, type).shape == shape


@every_type
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_are_refused(library, type, bad):
    x = np.zeros((3, 256), np.float16)
    x[2, 200] = bad
    with pytest.raises(ValueError, match="NaN or infinity"):
        library.quantize_gguf(x, type)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": torch.ones(2, 576)}, r"multiple of 256 values, not shape \(2, 576\)"),
        ({"x": torch.ones(())}, "multiple of 256 values"),
        ({"x": torch.ones(256).double()}, "not float64"),
        ({"type": "Q3_K"}, "one of Q8_0, .*; not 'Q3_K'"),
        ({"type": ["Q4_K"]}, "one of Q8_0"),
        ({"type": "Q4_0", "importance": [1] * 256}, "is for Q4_K, Q5_K and Q6_K"),
        ({"importance": torch.ones(2, 256)}, r"a row's shape \(256,\)"),
        ({"importance": [-1] * 256}, "not negative"),
        ({"importance": np.full(256, np.nan)}, "must be finite"),
    ],
)
def test_bad_arguments_are_named(library, changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        library.quantize_gguf(**{"x": torch.ones(2, 256), "type": "Q4_K"} | changes)


def test_bad_data_is_named(library):
    with pytest.raises(ValueError, match="Q4_K needs a multiple of 144 bytes"):
        library.dequantize_gguf(np.zeros(176, np.uint8), "Q4_K")
    with pytest.raises(TypeError, match="uint8, not float32"):
        library.dequantize_gguf(torch.zeros(144), "Q4_K")
    with pytest.raises(ValueError, match="dtype must be"):
        library.dequantize_gguf(np.zeros(144, np.uint8), "Q4_K", "int8")


if __name__ == "__main__":
    given = awkward([-140, -124, -48, -22, -5, 0, 24, 44, 127])
    made = {f"{type} {it}": by_ggml(given["x"], type, given.get(it)) for type, it in WAYS}
    np.savez_compressed(STORED, **given, **made)
