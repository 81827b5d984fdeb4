"""Tensors of every kind, and 16-bit floats, as input to the functions on float32."""

import ml_dtypes
import numpy as np
import pytest
import torch
from arrays import ISAS

from opbench import kernels

X = torch.linspace(-9, 9, 2 * 70 * 3).view(2, 70, 3)


def everything_from(library, x):
    channels = x.shape[1]
    found = [
        library.quantize_per_tensor(x, 0.1, 3, "int8").values,
        library.quantize_per_channel(x, [0.1] * channels, [7] * channels, 1, "uint8").values,
    ]
    for name in ("MinMaxObserver", "PerChannelMinMaxObserver", "HistogramObserver"):
        observer = getattr(library, name)()
        observer(x)
        found += map(np.array, observer.calculate_qparams())
    return found


def assert_all_same(found, expected):
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(each, wanted, strict=True)


@pytest.mark.parametrize("name", ["bfloat16", "float16"])
def test_every_16_bit_value_counts_as_its_float32(library, name):
    every = torch.arange(-(2**15), 2**15).to(torch.int16).view(getattr(torch, name))
    x = every[~every.isnan()][3:].view(1, -1)[:, :60_000].view(2, 3, -1).mT
    expected = everything_from(kernels.reference, x.float())
    array = x.float().numpy().astype(getattr(ml_dtypes, name, name))
    for isa in ISAS if library is kernels else ISAS[:1]:
        with kernels.use_isa(isa):
            assert_all_same(everything_from(library, x), expected)
    assert_all_same(everything_from(library, array), expected)


@pytest.mark.parametrize(
    "x",
    [
        torch.nn.Parameter(X),
        torch.nn.Parameter(X.bfloat16()),
        X[1:, 5:, ::2],
        X[:1, :, :1].expand(2, 70, 3),
        torch.complex(X, X).conj().imag,
        X.as_subclass(type("Subclass", (torch.Tensor,), {})),
        X[:0],
    ],
    ids=["parameter", "narrow", "sliced", "expanded", "negated", "subclass", "empty"],
)
def test_a_tensor_counts_as_its_values(x):
    plain = np.array(x.tolist(), np.float32).reshape(x.shape)
    for _ in range(2):  # The first call in a process is also the one that finds torch.
        assert_all_same(everything_from(kernels, x), everything_from(kernels, plain))


@pytest.mark.parametrize(
    "x", [X.to("meta"), X.to_sparse(), X.double(), X.long(), X.to(torch.float8_e5m2)]
)
def test_other_tensors_are_refused(library, x):
    with pytest.raises(TypeError):
        library.quantize_per_tensor(x, 1, 0, "int8")


@pytest.mark.parametrize("label", ["int8", torch.int8, np.int8, np.dtype("int8"), "torch.qint8"])
def test_int8_has_many_labels(library, label):
    assert library.quantize_per_tensor(X, 1, 0, label).values.dtype == np.int8


def test_scales_may_be_narrow_tensors(library):
    scales, zero_points = torch.tensor([0.5, 2]).bfloat16(), torch.tensor([1, 2], dtype=torch.uint8)
    q = library.quantize_per_channel(torch.full((2, 1), 4.0), scales, zero_points, 0, "uint8")
    assert q.values.tolist() == [[9], [4]]
