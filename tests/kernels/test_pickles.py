"""Users' pickles name our modules and attributes, so those of an earlier release must still load.

The fixture is frozen: commit 6ec8466 wrote it, as `pickle.dumps(make_objects(), protocol=4)`.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from opbench import kernels
from opbench.kernels import ao, reference

FIXTURE = Path(__file__).parents[1] / "fixtures" / "kernels_v1.pickle"

# These are exact in float32, so they do not depend on a random generator or a math library.
FIRST = ((np.arange(600) * 37 % 101 - 30) / 16).astype(np.float32).reshape(2, 3, 100)
# This batch widens the range at one end only, so the result depends on both batches.
SECOND = np.abs(FIRST) * np.float32(1.5)


def make_observers():
    """No argument has its default, so that a setting lost in loading shows."""
    observers = {"ao.HistogramObserver": ao.HistogramObserver(bins=64, quant_min=0, quant_max=127)}
    for prefix, library in (("", kernels), ("reference.", reference)):
        observers |= {
            f"{prefix}HistogramObserver": library.HistogramObserver(
                64, "qint8", "per_tensor_symmetric", True, approximate=True
            ),
            f"{prefix}MinMaxObserver": library.MinMaxObserver(
                "qint8", "per_tensor_symmetric", True
            ),
            f"{prefix}PerChannelMinMaxObserver": library.PerChannelMinMaxObserver(
                1, "qint8", "per_channel_symmetric", True
            ),
        }
    for observer in observers.values():
        observer(torch.from_numpy(FIRST))
    return observers


def make_quantized():
    return {
        "per tensor": kernels.quantize_per_tensor(FIRST, 0.05, 40, "quint8"),
        "per channel": kernels.quantize_per_channel(
            FIRST, [0.05, 0.1, 0.2], [-3, 0, 7], 1, "qint8"
        ),
    }


def make_objects():
    return make_observers() | make_quantized()


@pytest.fixture
def loaded():
    return pickle.loads(FIXTURE.read_bytes())


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert getattr(actual, "dtype", None) == getattr(expected, "dtype", None)
    np.testing.assert_array_equal(actual, expected)


def state_of(observer):
    if not isinstance(observer, torch.nn.Module):
        return vars(observer)
    settings = ("bins", "dtype", "qscheme", "quant_min", "quant_max")
    return {name: getattr(observer, name) for name in settings} | observer.state_dict()


def assert_same_observer(old, new):
    assert type(old) is type(new)
    assert state_of(old).keys() == state_of(new).keys()
    for name, expected in state_of(new).items():
        assert_same(state_of(old)[name], expected)
    for actual, expected in zip(old.calculate_qparams(), new.calculate_qparams(), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize("name", make_observers())
def test_an_old_observer_keeps_its_state_and_goes_on_observing(loaded, name):
    old, new = loaded[name], make_observers()[name]
    assert_same_observer(old, new)
    for observer in (old, new):
        observer(torch.from_numpy(SECOND))
    assert_same_observer(old, new)
    assert np.asarray(old.min_val).min() == FIRST.min()
    assert np.asarray(old.max_val).max() == SECOND.max()


@pytest.mark.parametrize("name", make_quantized())
def test_an_old_quantized_keeps_its_fields_and_still_works(loaded, library, name):
    old, new = loaded[name], make_quantized()[name]
    assert type(old) is kernels.Quantized
    for field in ("values", "scale", "zero_point", "axis"):
        assert_same(getattr(old, field), getattr(new, field))
    assert_same(library.dequantize(old), library.dequantize(new))
    assert torch.equal(old.to_torch(), new.to_torch())
