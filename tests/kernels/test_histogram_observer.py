import copy
import math
import pickle

import numpy as np
import pytest
import torch
from arrays import DISTRIBUTIONS, distribution, floats, on_each_isa, relaid, rngs, seeded, shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.ao.quantization import HistogramObserver as TorchObserver

from opbench import kernels
from opbench.kernels import reference
from opbench.kernels.reference._range_search import quantization_error, search_range

options = st.fixed_dictionaries(
    {
        "bins": st.sampled_from([1, 2, 7, 100, 256, 1000, 2048]),
        "dtype": st.sampled_from(["quint8", "qint8"]),
        "qscheme": st.sampled_from(["per_tensor_affine", "per_tensor_symmetric"]),
        "reduce_range": st.booleans(),
        "approximate": st.booleans(),
    }
)


def observed(library, batches, **options):
    observer = library.HistogramObserver(**options)
    for batch in batches:
        observer(batch)
    return observer


def state_of(observer):
    return observer.min_val, observer.max_val, observer.histogram.tolist()


@seeded
@given(rngs, st.lists(shapes, min_size=1, max_size=4), options)
def test_optimized_histogram_equals_reference(rng, batch_shapes, options):
    make = floats if rng.random() < 0.4 else lambda rng, shape: distribution("normal", rng, shape)
    batches = [relaid(rng, make(rng, shape)) for shape in batch_shapes]
    expected = state_of(observed(reference, batches, **options))
    for isa, actual in on_each_isa(lambda: observed(kernels, batches, **options)).items():
        assert state_of(actual) == expected, isa


@settings(seeded, max_examples=80)
@given(rngs, st.sampled_from(DISTRIBUTIONS), st.sampled_from([1, 50, 5000, 200_000]), options)
def test_optimized_qparams_equal_reference(rng, name, size, options):
    batches = [distribution(name, rng, size) * gain for gain in (1, 1.3)[: rng.integers(1, 3)]]
    expected = observed(reference, batches, **options).calculate_qparams()
    observer = observed(kernels, batches, **options)
    assert set(on_each_isa(observer.calculate_qparams).values()) == {expected}


def test_threads_change_no_bit(two_threads):
    batches = [distribution("relu", np.random.default_rng(0), 1_500_001)]
    assert state_of(observed(kernels, batches)) == state_of(observed(reference, batches))


@pytest.mark.parametrize("name", ["uniform", "normal", "relu", "heavy_tailed", "negative"])
@pytest.mark.parametrize(
    ("dtype", "qscheme", "reduce_range"),
    [
        (torch.quint8, torch.per_tensor_affine, False),
        (torch.qint8, torch.per_tensor_affine, True),
        (torch.quint8, torch.per_tensor_symmetric, True),
        (torch.qint8, torch.per_tensor_symmetric, False),
    ],
)
def test_a_single_batch_gives_torchs_answer(library, name, dtype, qscheme, reduce_range):
    x = torch.from_numpy(distribution(name, np.random.default_rng(1), 100_000))
    options = {"dtype": dtype, "qscheme": qscheme, "reduce_range": reduce_range}
    ours, theirs = observed(library, [x], **options), TorchObserver(**options)
    theirs(x)
    assert ours.histogram.tolist() == theirs.histogram.tolist()
    scale, zero_point = theirs.calculate_qparams()
    assert ours.calculate_qparams() == (scale.item(), zero_point.item())


@pytest.mark.parametrize("name", ["uniform", "normal", "relu", "heavy_tailed"])
def test_merged_batches_are_within_5_percent_of_torchs_error(name):
    rng = np.random.default_rng(2)
    batches = [torch.from_numpy(distribution(name, rng, 50_000) * gain) for gain in (1, 2, 2.1)]
    theirs = TorchObserver()
    for batch in batches:
        theirs(batch)
    errors = [
        quantization_error(counts, *search_range(counts))
        for counts in (observed(kernels, batches).histogram.tolist(), theirs.histogram.tolist())
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


def test_nothing_finite_observed(library):
    batches = [np.zeros(0, np.float32), np.array([np.inf, -np.inf], np.float32)]
    assert observed(library, batches).calculate_qparams() == (1.0, 0)


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
@pytest.mark.parametrize("fill", [-5, 5])
def test_nan_is_refused_and_changes_nothing(library, nan, fill):
    observer = observed(library, [np.arange(3, dtype=np.float32)])
    before = state_of(observer)
    x = np.full(200, fill, np.float32)
    x[77] = nan
    with pytest.raises(ValueError, match="NaN"):
        observer(x)
    assert state_of(observer) == before


def test_constant_input_sits_in_the_middle_and_moves_whole(library):
    observer = observed(library, [np.full(9, 2, np.float32)], bins=4)
    assert observer.histogram.tolist() == [0, 0, 9, 0]
    observer(np.array([10], np.float32))
    assert observer.histogram.tolist() == [9, 0, 0, 1]


def test_counts_keep_growing_past_float32_precision(library):
    batches = [np.zeros(2**24, np.float32), np.zeros(1, np.float32)]
    assert observed(library, batches).histogram.sum() == 2**24 + 1


def test_the_widest_range_gives_a_finite_scale(library):
    x = np.linspace(-3e38, 3e38, 10_000).astype(np.float32)
    scale, zero_point = observed(library, [x]).calculate_qparams()
    assert math.isclose(scale, 6e38 / 255, rel_tol=0.01)
    assert zero_point in (127, 128)


def test_copies_are_independent(library):
    observer = observed(library, [np.arange(100, dtype=np.float32)])
    before = state_of(observer)
    for twin in (
        copy.copy(observer),
        copy.deepcopy(observer),
        pickle.loads(pickle.dumps(observer)),
    ):
        assert state_of(twin) == before
        twin(np.array([500], np.float32))
        assert twin.max_val == 500
    assert state_of(observer) == before


@pytest.mark.parametrize(
    "bad", [{"bins": 0}, {"bins": 2**21}, {"dtype": "qint32"}, {"qscheme": "per_channel_affine"}]
)
def test_bad_options(library, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        library.HistogramObserver(**bad)
