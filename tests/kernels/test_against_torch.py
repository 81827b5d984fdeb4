"""Both libraries against torch, within the tolerances of docs/numerics.md."""

import numpy as np
import pytest
import torch
from torch.ao import quantization

from opbench.kernels import Quantized

ops = torch.ops.quantized
each_dtype = pytest.mark.parametrize("dtype", [torch.quint8, torch.qint8])
each_layout = pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])


def tensor(dtype, layout, seed=0, scale=0.05):
    x = torch.randn(2, 19, 14, 15, generator=torch.Generator().manual_seed(seed)) * 3
    zero_point = 100 if dtype == torch.quint8 else -20
    return torch.quantize_per_tensor(x.contiguous(memory_format=layout), scale, zero_point, dtype)


def assert_near(ours, theirs, share_off_by_one=0.0):
    theirs = Quantized.from_torch(theirs)
    assert (ours.scale, ours.zero_point) == (theirs.scale, theirs.zero_point)
    difference = np.abs(ours.values.astype(int) - theirs.values)
    assert difference.max() <= 1
    assert difference.mean() <= share_off_by_one


@each_dtype
@each_layout
def test_operators(library, dtype, layout):
    a, b = tensor(dtype, layout), tensor(dtype, layout, seed=1, scale=0.037)
    for constant in (0.0, 0.5, 9.0, -9.0):
        assert_near(library.add_scalar(a, constant), ops.add_scalar(a, constant))
        assert_near(library.mul_scalar(a, constant), ops.mul_scalar(a, constant))
    assert_near(library.mul(a, b, 0.21, 3), ops.mul(a, b, 0.21, 3))
    assert_near(library.add(a, b, 0.09, 3), ops.add(a, b, 0.09, 3), 0.02)
    assert_near(library.relu6(a), ops.relu6(a))
    assert_near(library.sigmoid(a), torch.sigmoid(a), 0.02)
    for size in (1, (7, 5), 4):
        theirs = torch.nn.functional.adaptive_avg_pool2d(a, size)
        # Windows of six have a tie in one output of six, and torch breaks ties its own ways.
        assert_near(library.adaptive_avg_pool2d(a, size), theirs, 1 / 6)


@each_dtype
@each_layout
def test_quantize_and_dequantize(library, dtype, layout):
    q = tensor(dtype, layout)
    x = torch.randn(q.shape, generator=torch.Generator().manual_seed(2))
    assert_near(
        library.quantize_per_tensor(x, 0.02, 0, dtype), torch.quantize_per_tensor(x, 0.02, 0, dtype)
    )
    per_channel = torch.quantize_per_channel(
        x, (torch.arange(19) + 1.0).double() / 64, torch.arange(19), 1, dtype
    )
    for each in (q, per_channel):
        np.testing.assert_array_equal(library.dequantize(each), each.dequantize().numpy())


@each_dtype
@pytest.mark.parametrize("kind", ["affine", "symmetric"])
@pytest.mark.parametrize("reduce_range", [False, True])
@pytest.mark.parametrize("granularity", ["tensor", "channel"])
def test_min_max_observers(library, dtype, kind, reduce_range, granularity):
    name = {"tensor": "MinMaxObserver", "channel": "PerChannelMinMaxObserver"}[granularity]
    options = {"dtype": dtype, "qscheme": getattr(torch, f"per_{granularity}_{kind}")}
    if (dtype, kind, reduce_range) == (torch.quint8, "symmetric", True):
        pytest.skip("torch refuses this")
    ours, theirs = (
        getattr(lib, name)(**options, reduce_range=reduce_range) for lib in (library, quantization)
    )
    torch.manual_seed(0)
    for seed in range(3):
        x = tensor(dtype, torch.contiguous_format, seed).dequantize() * torch.rand(15) + seed
        ours(x), theirs(x)
    for mine, torchs in zip(ours.calculate_qparams(), theirs.calculate_qparams(), strict=True):
        assert np.ravel(mine).tolist() == torchs.tolist()
