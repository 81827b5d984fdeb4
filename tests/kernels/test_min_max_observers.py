import numpy as np
import pytest
from arrays import distribution, floats, on_each_isa, relaid, rngs, seeded, shapes
from hypothesis import given
from hypothesis import strategies as st

from opbench import kernels
from opbench.kernels import reference


def outcome(observer, batches):
    for batch in batches:
        assert observer(batch) is batch
    state = (observer.min_val, observer.max_val, *observer.calculate_qparams())
    return [np.asarray(part).tobytes() for part in state]


@seeded
@given(rngs, shapes, st.sampled_from(["affine", "symmetric"]), st.sampled_from(["quint8", "qint8"]))
def test_optimized_equals_reference(rng, shape, kind, dtype):
    make = floats if rng.random() < 0.4 else lambda rng, shape: distribution("normal", rng, shape)
    batches = [relaid(rng, make(rng, shape)) for _ in range(2)]
    axis = rng.integers(-len(shape), len(shape))

    def both(library):
        per_tensor = library.MinMaxObserver(dtype, f"per_tensor_{kind}")
        per_channel = library.PerChannelMinMaxObserver(axis, dtype, f"per_channel_{kind}")
        return outcome(per_tensor, batches), outcome(per_channel, batches)

    for isa, actual in on_each_isa(lambda: both(kernels)).items():
        assert actual == both(reference), isa


@pytest.mark.parametrize("shape", [(2, 300), (300, 2), (2, 2)])
@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_nan_is_refused_and_changes_nothing(library, shape, nan):
    for observer in (library.MinMaxObserver(), library.PerChannelMinMaxObserver(1)):
        before = outcome(observer, [np.ones(shape, np.float32)])
        x = np.full(shape, 9, np.float32)
        x[1, 1] = nan
        with pytest.raises(ValueError, match="NaN"):
            observer(x)
        assert outcome(observer, []) == before


def test_channels_without_a_finite_value(library):
    observer = library.PerChannelMinMaxObserver()
    observer(np.zeros((5, 0), np.float32))
    assert [each.tolist() for each in observer.calculate_qparams()] == [[1], [0]]
    observer(np.array([[np.inf, -np.inf], [-255, np.inf]], np.float32))
    assert [each.tolist() for each in observer.calculate_qparams()] == [[1, 1], [0, 255]]
    with pytest.raises(ValueError, match="has 3 channels, but earlier ones had 2"):
        observer(np.zeros((3, 1), np.float32))
