"""Seeded generators of awkward arrays, for property tests."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from opbench import kernels

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)
# Around the lengths at which a vector path changes: 4, 32 and 64 elements.
lengths = st.sampled_from([1, 2, 3, 5, 7, 9, 16, 31, 32, 33, 63, 64, 65, 100, 130])
shapes = st.lists(lengths, min_size=1, max_size=4).filter(lambda shape: np.prod(shape) < 200_000)

ISAS = kernels.supported_isas()
LEVELS = {"quint8": (0, 255), "qint8": (-128, 127), "qint32": (-(2**31), 2**31 - 1)}
EDGE_VALUES = np.array(
    [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 1e-45, -1e-40, 3e38, -3e38, 2**31, -(2**31), np.inf, -np.inf],
    np.float32,
)


def floats(rng, shape, nan=False):
    """Normal values with some edge values among them."""
    x = rng.standard_normal(shape, np.float32) * np.float32(10 ** rng.uniform(-2, 3))
    edges = np.append(EDGE_VALUES, np.float32("nan")) if nan else EDGE_VALUES
    return np.where(rng.random(shape) < 0.05, rng.choice(edges, shape), x)


def relaid(rng, x):
    """The same values with the axes in a random memory order, and sometimes with gaps."""
    order = rng.permutation(x.ndim)
    stride = rng.choice([1, 1, 1, 2, -1])
    room = np.zeros([*np.array(x.shape)[order[:-1]], x.shape[order[-1]] * abs(stride)], x.dtype)
    view = room[..., ::stride].transpose(np.argsort(order))
    view[...] = x
    return view


def quantized(rng, shape, dtype):
    storage = {"quint8": np.uint8, "qint8": np.int8, "qint32": np.int32}[dtype]
    values = relaid(rng, rng.integers(*LEVELS[dtype], shape, storage, endpoint=True))
    scale = rng.choice([0.5, 4.0, *10 ** rng.uniform(-4, 1, 4)])
    return kernels.Quantized(values, scale, rng.integers(*LEVELS[dtype], endpoint=True))


def on_each_isa(call):
    """{instruction set: what `call` gives with it}."""
    results = {}
    for isa in ISAS:
        with kernels.use_isa(isa):
            results[isa] = call()
    return results


def assert_same(actual, expected, label=""):
    """Bit for bit: values, scale, zero point and axis."""
    np.testing.assert_array_equal(actual.values, expected.values, label, strict=True)
    np.testing.assert_array_equal(actual.scale, expected.scale, label, strict=True)
    np.testing.assert_array_equal(actual.zero_point, expected.zero_point, label, strict=True)
    assert actual.axis == expected.axis


def distribution(name, rng, size):
    draw = {
        "uniform": lambda: rng.random(size),
        "normal": lambda: rng.standard_normal(size),
        "relu": lambda: np.maximum(rng.standard_normal(size), 0),
        "heavy_tailed": lambda: rng.standard_t(3, size),
        "negative": lambda: -1 - rng.exponential(1, size),
        "spiky": lambda: rng.choice(rng.standard_normal(5), size),
    }
    return draw[name]().astype(np.float32)


DISTRIBUTIONS = ["uniform", "normal", "relu", "heavy_tailed", "negative", "spiky"]
