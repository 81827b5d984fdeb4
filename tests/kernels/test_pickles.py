"""Users' pickles name our modules and attributes, so those of an earlier release must still load.

The fixtures are frozen, and have pickle's protocol 4. Commit 6ec8466 wrote kernels_v1 from
`make_objects()`. Commit 07980a1 wrote blocks_v1 from `make_blocks()`, and pt2e_v1 from
`make_pt2e_observers()`.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from opbench import kernels
from opbench.kernels import ao, reference

FIXTURES = Path(__file__).parents[1] / "fixtures"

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


def make_blocks():
    x = FIRST[..., :32]
    return {
        "int8": kernels.quantize_blocks(torch.from_numpy(x).bfloat16(), "int8"),
        "uint4": kernels.quantize_blocks(x, "uint4", 8, packed=True),
        "mxfp8": kernels.quantize_blocks(x, "mxfp8", scaling="rceil"),
        "nvfp4": kernels.quantize_blocks(x, "nvfp4", tensor_scale=0.002),
    }


def make_pt2e_observers():
    observers = [
        kernels.pt2e.HistogramObserver(bins=64, quant_min=0, quant_max=127),
        kernels.pt2e.MinMaxObserver(dtype=torch.int8, qscheme=torch.per_tensor_symmetric),
        kernels.pt2e.PerChannelMinMaxObserver(ch_axis=1, dtype=torch.int8),
    ]
    for observer in observers:
        observer(torch.from_numpy(FIRST))
    return observers


def load(name):
    return pickle.loads((FIXTURES / f"{name}.pickle").read_bytes())


@pytest.fixture
def loaded():
    return load("kernels_v1")


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert getattr(actual, "dtype", None) == getattr(expected, "dtype", None)
    np.testing.assert_array_equal(actual, expected)


def state_of(observer):
    if not isinstance(observer, torch.nn.Module):
        return vars(observer)
    settings = ("bins", "ch_axis", "dtype", "qscheme", "quant_min", "quant_max")
    return {name: getattr(observer, name, None) for name in settings} | observer.state_dict()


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


@pytest.mark.parametrize("name", make_blocks())
def test_old_blocks_stand_for_the_same_floats(library, name):
    old, new = load("blocks_v1")[name], make_blocks()[name]
    assert type(old) is kernels.Blocks
    assert_same(library.dequantize_blocks(old), library.dequantize_blocks(new))


def test_old_pt2e_observers_keep_their_state_and_go_on_observing():
    pytest.importorskip("torchao", minversion="0.18")
    for old, new in zip(load("pt2e_v1"), make_pt2e_observers(), strict=True):
        assert_same_observer(old, new)
        for observer in (old, new):
            observer(torch.from_numpy(SECOND))
        assert_same_observer(old, new)
