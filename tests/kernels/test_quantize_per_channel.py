import numpy as np
import pytest
import torch
from arrays import LEVELS, assert_same, floats, on_each_isa, relaid, rngs, seeded, shapes
from hypothesis import given
from hypothesis import strategies as st

from opbench import kernels
from opbench.kernels import Quantized, reference


def channel_qparams(rng, channels, dtype):
    lowest, highest = LEVELS[dtype]
    scales = np.where(rng.random(channels) < 0.3, 1.0, 10 ** rng.uniform(-4, 1, channels))
    return scales, rng.integers(lowest, highest, channels, endpoint=True)


@seeded
@given(rngs, shapes, st.sampled_from(list(LEVELS)))
def test_optimized_equals_reference(rng, shape, dtype):
    x = relaid(rng, floats(rng, shape, nan=True))
    axis = rng.integers(-x.ndim, x.ndim)
    arguments = (x, *channel_qparams(rng, x.shape[axis], dtype), axis, dtype)
    expected = reference.quantize_per_channel(*arguments)
    for isa, actual in on_each_isa(lambda: kernels.quantize_per_channel(*arguments)).items():
        assert_same(actual, expected, isa)
        assert actual.values.squeeze().strides == expected.values.squeeze().strides


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 700_001), 0), ((700_001, 3), 1), ((120, 9001), 1), ((130, 1001, 9), 1), ((1, 2**21), 0)],
)
def test_threads_and_long_periods_change_no_bit(shape, axis, two_threads):
    rng = np.random.default_rng(0)
    arguments = (floats(rng, shape), *channel_qparams(rng, shape[axis], "qint8"), axis, "qint8")
    expected = reference.quantize_per_channel(*arguments)
    for isa, actual in on_each_isa(lambda: kernels.quantize_per_channel(*arguments)).items():
        assert_same(actual, expected, isa)


@pytest.mark.parametrize("dtype", ["quint8", "qint8"])
@pytest.mark.parametrize(
    ("layout", "axis"),
    [(torch.contiguous_format, 0), (torch.contiguous_format, 3), (torch.channels_last, 1)],
)
@pytest.mark.parametrize("centred", [True, False])
def test_agrees_with_torch(library, dtype, layout, axis, centred):
    torch.manual_seed(0)
    x = torch.randn(6, 20, 33, 35).contiguous(memory_format=layout)
    scales = torch.rand(x.shape[axis], dtype=torch.float64) * 0.05 + 0.01
    zero_points = torch.randint(0, 1 if centred else 100, scales.shape)
    theirs = torch.quantize_per_channel(x, scales, zero_points, axis, getattr(torch, dtype))
    ours = library.quantize_per_channel(x, scales, zero_points, axis, getattr(torch, dtype))
    difference = np.abs(ours.values.astype(int) - theirs.int_repr().numpy())
    assert difference.max() <= (0 if centred else 1)
    assert np.mean(difference) < 1e-4
    assert torch.from_numpy(ours.values).is_contiguous(memory_format=layout)


def test_rounds_half_to_even_before_adding_the_zero_point_and_saturates(library):
    x = np.array([[0.5, 1.5, 2.5, np.nan, np.inf, -np.inf, 3e38]], np.float32)
    assert library.quantize_per_channel(x, [1], [1], 0, "quint8").values.tolist() == [
        [1, 3, 3, 1, 255, 0, 255]
    ]
    assert library.quantize_per_channel(x, [1], [-7], 0, "qint32").values.tolist() == [
        [-7, -5, -5, -7, 2**31 - 1, -(2**31), 2**31 - 1]
    ]


def test_rounding_has_no_bias(library):
    x = np.random.default_rng(0).uniform(-10, 10, (2, 200_000)).astype(np.float32)
    q = library.quantize_per_channel(x, [0.1, 0.1], [0, 0], 0, "qint8")
    assert abs(np.mean(q.values * 0.1 - x)) < 2e-4


@pytest.mark.parametrize(("shape", "axis"), [((0, 3), 1), ((3, 0), 0), ((0, 3), 0)])
def test_empty_input(library, shape, axis):
    channels = shape[axis]
    q = library.quantize_per_channel(
        np.zeros(shape, np.float32), np.ones(channels), np.zeros(channels, int), axis, "qint8"
    )
    assert (q.values.shape, q.values.dtype) == (shape, np.int8)


def test_the_result_shares_nothing_with_the_arguments(library):
    scales, zero_points = np.array([0.5]), np.array([3])
    q = library.quantize_per_channel(np.ones((1, 2), np.float32), scales, zero_points, 0, "quint8")
    scales[0], zero_points[0] = 9, 9
    assert (q.scale.tolist(), q.zero_point.tolist()) == ([0.5], [3])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"scales": [1, 0]}, ValueError, "finite and positive"),
        ({"scales": [1, -1]}, ValueError, "finite and positive"),
        ({"scales": [1, np.nan]}, ValueError, "finite and positive"),
        ({"scales": [1, 1e39]}, ValueError, "finite and positive"),
        ({"scales": [1, 1e-39]}, ValueError, "reciprocal"),
        ({"scales": [1]}, ValueError, "2 channels, but there are 1 scales"),
        ({"scales": [[1, 1]]}, ValueError, "one-dimensional"),
        ({"scales": ["a", "b"]}, TypeError, "real numbers"),
        ({"zero_points": [0, 256]}, ValueError, "from 0 to 255, not 256"),
        ({"zero_points": [0, 0.5]}, ValueError, "whole number"),
        ({"axis": 2}, ValueError, "axis 2 is out of range"),
        ({"axis": 2**70}, ValueError, "out of range"),
        ({"axis": 0.0}, TypeError, "integer"),
        ({"dtype": "float32"}, ValueError, "quint8, qint8 or qint32"),
        ({"x": np.zeros((2, 3))}, TypeError, "bfloat16 or float16 input, not float64"),
        ({"x": [[1.0], [2.0]]}, TypeError, "NumPy array or a CPU tensor"),
        ({"x": torch.zeros(2, 3, device="meta")}, TypeError, "CPU tensor"),
    ],
)
def test_bad_arguments(library, change, error, message):
    good = {"scales": [1, 1], "zero_points": [0, 0], "axis": 0, "dtype": "quint8"}
    with pytest.raises(error, match=message):
        library.quantize_per_channel(**{"x": np.zeros((2, 3), np.float32), **good, **change})


@pytest.mark.parametrize("dtype", [torch.quint8, torch.qint8, torch.qint32])
def test_round_trip_through_torch(dtype):
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    per_channel = torch.quantize_per_channel(
        x, torch.tensor([0.1, 0.2, 0.3], dtype=torch.float64), torch.tensor([1, 2, 3]), 1, dtype
    )
    for q in (per_channel, torch.quantize_per_tensor(x, 0.1, 3, dtype)):
        back = Quantized.from_torch(q).to_torch()
        assert (back.dtype, back.stride()) == (q.dtype, q.stride())
        assert torch.equal(back.dequantize(), q.dequantize())
