"""The kernels on bare addresses give the reference's bits in every layout."""

import pytest
import torch

from opbench.kernels import Quantized, _tensors, reference

LAYOUTS = {
    "contiguous": lambda x: x,
    "channels_last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "strided": lambda x: x.transpose(2, 3)[:, :, ::2],
    "offset": lambda x: x[1:],
    "empty": lambda x: x[:0],
}


def quantized(shape, dtype, scale=0.04):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(len(shape) + shape[-1])) * 3
    return torch.quantize_per_tensor(x, scale, 40, dtype)


def assert_same(name, *arguments):
    actual = Quantized.from_torch(getattr(_tensors, name)(*arguments))
    expected = getattr(reference, name)(*arguments)
    assert (actual.scale, actual.zero_point) == (expected.scale, expected.zero_point)
    assert actual.values.tolist() == expected.values.tolist()


@pytest.mark.parametrize("dtype", [torch.quint8, torch.qint8], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_operator(layout, dtype):
    q = LAYOUTS[layout](quantized((2, 19, 6, 10), dtype))
    for name, *rest in [
        ("relu6",),
        ("sigmoid",),
        ("hardswish", 0.1, 9),
        ("add_scalar", 9.0),
        ("mul_scalar", -0.5),
    ]:
        assert_same(name, q, *rest)
    for size in [(1, 1), (2, 3), (4, 13)] if q.numel() else []:
        assert_same("adaptive_avg_pool2d", q, size)
        assert_same("adaptive_avg_pool2d", q[0], size)
    for shape in (q.shape, (len(q), 19, 1, 1), (1, 19, 1, 1), (q.shape[-1],)):
        other = quantized(shape, dtype, 0.03)
        for name in ("add", "mul"):
            assert_same(name, q, other, 0.11, 7)
            assert_same(name, other, q, 0.11, 7)


def test_only_per_tensor_bytes_are_accepted():
    x = torch.ones(2, 2)
    per_channel = torch.quantize_per_channel(x, x[0], x[0].long(), 0, torch.quint8)
    others = [x, x.numpy(), per_channel, quantized((2,), torch.qint32)]
    assert not any(map(_tensors.is_byte_tensor, others))
