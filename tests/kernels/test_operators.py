"""Optimized equals reference, bit for bit and in layout, on every instruction set."""

import itertools

import numpy as np
import pytest
from arrays import (
    LEVELS,
    assert_same,
    floats,
    lengths,
    on_each_isa,
    quantized,
    relaid,
    rngs,
    seeded,
    shapes,
)
from hypothesis import given
from hypothesis import strategies as st

from opbench import kernels
from opbench.kernels import Quantized, reference

byte_types = st.sampled_from(["quint8", "qint8"])


def assert_agree(name, *arguments):
    expected = getattr(reference, name)(*arguments)
    for isa, actual in on_each_isa(lambda: getattr(kernels, name)(*arguments)).items():
        if name == "dequantize":
            actual, expected_here = Quantized(actual, 1, 0), Quantized(expected, 1, 0)
        else:
            expected_here = expected
        assert_same(actual, expected_here, f"{name} on {isa}")
        assert actual.values.squeeze().strides == expected_here.values.squeeze().strides
        assert not any(np.shares_memory(actual.values, getattr(a, "values", 0)) for a in arguments)


@seeded
@given(rngs, shapes, st.sampled_from(list(LEVELS)))
def test_quantize_and_dequantize(rng, shape, dtype):
    q = quantized(rng, shape, dtype)
    x = relaid(rng, floats(rng, shape, nan=True))
    assert_agree("quantize_per_tensor", x, q.scale, q.zero_point, dtype)
    assert_agree("dequantize", q)
    axis = rng.integers(-len(shape), len(shape))
    zero_points = rng.integers(*LEVELS[dtype], shape[axis], endpoint=True)
    assert_agree(
        "dequantize", Quantized(q.values, rng.random(shape[axis]) + 0.01, zero_points, axis)
    )


@seeded
@given(rngs, shapes, byte_types, st.sampled_from([0, 3, -3, 0.01, -1 / 6, 1e4, -1e9]))
def test_one_input_operators(rng, shape, dtype, constant):
    q, out = quantized(rng, shape, dtype), quantized(rng, [1], dtype)
    assert_agree("add_scalar", q, constant)
    assert_agree("mul_scalar", q, constant)
    assert_agree("relu6", q)
    assert_agree("sigmoid", q)
    assert_agree("hardswish", q, out.scale, out.zero_point)
    gate = kernels.relu6(kernels.add_scalar(q, 3))
    chain = kernels.mul_scalar(kernels.mul(q, gate, out.scale, out.zero_point), 1 / 6)
    assert_same(kernels.hardswish(q, out.scale, out.zero_point), chain)


@pytest.mark.parametrize("level", [128.5, 129.5, 200.5, 255.5])
@pytest.mark.parametrize("steps", [1, 7, 100])
def test_sigmoid_at_a_tie(level, steps):
    scale = np.log(level / (256 - level)) / steps
    for nearby in (np.nextafter(scale, 0), scale, np.nextafter(scale, 9)):
        assert_agree("sigmoid", Quantized(np.arange(256, dtype=np.uint8), nearby, 128))


@seeded
@given(rngs, shapes, byte_types, st.sampled_from(["add", "mul"]))
def test_two_input_operators_broadcast(rng, shape, dtype, name):
    def operand():
        own = np.where(rng.random(len(shape)) < rng.choice([0, 0.5]), 1, shape)
        return quantized(rng, own[rng.choice([0, 0, rng.integers(len(shape))]) :], dtype)

    out = quantized(rng, [1], dtype)
    assert_agree(name, operand(), operand(), out.scale, out.zero_point)


@pytest.mark.parametrize("name", ["add", "mul"])
@pytest.mark.parametrize("dtype", ["quint8", "qint8"])
def test_an_operand_with_one_value_for_each_long_row(name, dtype):
    rng = np.random.default_rng(0)
    shapes = [(2, 3, 13, 11), (2, 3, 1, 1), (3, 1, 1), (1,), (13, 11)]
    for a, b in itertools.permutations([quantized(rng, shape, dtype) for shape in shapes], 2):
        assert_agree(name, a, b, 0.3, 5)


@pytest.mark.parametrize("name", ["add", "mul"])
@pytest.mark.parametrize("scales", [(1, 1, 1e-30), (3e38, 3e38, 1), (1e-38, 1e-38, 1e-38)])
def test_absurd_scales_saturate(name, scales):
    values = np.arange(256, dtype=np.uint8)
    assert_agree(
        name, Quantized(values, scales[0], 9), Quantized(~values, scales[1], 99), scales[2], 5
    )


@seeded
@given(rngs, lengths, st.integers(1, 40), st.integers(1, 70), byte_types)
def test_pooling(rng, channels, height, width, dtype):
    q = quantized(rng, [*rng.choice([1, 2], rng.integers(2)), channels, height, width], dtype)
    last = np.moveaxis(np.moveaxis(q.values, -3, -1).copy(), -1, -3)
    divisors = [rng.choice([d for d in range(1, n + 1) if n % d == 0]) for n in (height, width)]
    for values in (q.values, q.values.copy(), last):
        for size in (1, divisors, rng.integers(1, 45, 2), (None, 3)):
            assert_agree("adaptive_avg_pool2d", Quantized(values, q.scale, q.zero_point), size)


def test_pooling_rounds_half_to_even_over_integer_windows(library):
    def pooled(row, size, dtype=np.int8):
        q = Quantized(np.array([[row]], dtype), 1, 0)
        return library.adaptive_avg_pool2d(q, (1, size)).values.ravel().tolist()

    assert pooled([0, 1, 1, 2, -1, 0, -2, -1], 4) == [0, 2, 0, -2]
    assert pooled([0, 3, 6, 9, 30], 3) == [2, 6, 20]
    assert pooled([0] * 5876 + [255], 2855, np.uint8)[-2:] == [0, 85]


@pytest.mark.parametrize("channels", [1, 2])
def test_pooled_sums_do_not_overflow(channels):
    values = np.full((4200, 4200, channels), 255, np.uint8).transpose(2, 0, 1)
    pooled = kernels.adaptive_avg_pool2d(Quantized(values, 1, 0), 1)
    assert pooled.values.ravel().tolist() == [255] * channels


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_empty_and_zero_dimensional(shape):
    q = Quantized(np.full(shape, 7, np.uint8), 0.5, 1)
    for call in (("relu6",), ("sigmoid",), ("add_scalar", 9), ("mul_scalar", -1), ("add", q, 1, 0)):
        actual, expected = (getattr(lib, call[0])(q, *call[1:]) for lib in (kernels, reference))
        assert_same(actual, expected)
    assert kernels.dequantize(q).tolist() == np.full(shape, 3).tolist()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_tables_on_inputs_long_enough_for_avx2_to_guess_their_shape(dtype):
    values, lowest = np.arange(33_001).astype(dtype), np.iinfo(dtype).min
    for zero_point in (lowest, lowest + 30, lowest + 128, lowest + 255):
        for steps in range(-600, 600, 7):
            assert_agree("add_scalar", Quantized(values, 0.05, zero_point), steps * 0.05)
        for scale in np.geomspace(1e-4, 30, 40):
            assert_agree("sigmoid", Quantized(values, scale, zero_point))
            assert_agree("hardswish", Quantized(values, scale, zero_point), scale, zero_point)
