import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch
from arrays import assert_same

from opbench import kernels
from opbench.kernels import Quantized, reference

X = np.linspace(-9, 9, 600, dtype=np.float32).reshape(2, 3, 10, 10)
Q = reference.quantize_per_tensor(X, 0.1, 100, "quint8")


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


ODD_VIEWS = {
    "unaligned and read-only": unaligned,
    "zero stride": lambda x: np.broadcast_to(x[:1, :, :1], x.shape),
    "negative stride": lambda x: x[::-1, :, :, ::-1],
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "Fortran order": np.asfortranarray,
    "tensor": torch.from_numpy,
    "expanded tensor": lambda x: torch.from_numpy(x)[:1].expand(x.shape),
}


@pytest.mark.parametrize("view", ODD_VIEWS.values(), ids=ODD_VIEWS)
def test_odd_arrays_give_the_right_answer(library, view):
    def plain(x):
        return np.array(np.asarray(view(x)).tolist(), x.dtype)

    assert_same(
        library.quantize_per_channel(view(X), [1, 2, 3], [0, 1, 2], 1, "qint8"),
        reference.quantize_per_channel(plain(X), [1, 2, 3], [0, 1, 2], 1, "qint8"),
    )
    odd, usual = Quantized(view(Q.values), 0.1, 100), Quantized(plain(Q.values), 0.1, 100)
    assert_same(library.add(odd, Q, 0.2, 3), reference.add(usual, Q, 0.2, 3))
    assert_same(library.adaptive_avg_pool2d(odd, 3), reference.adaptive_avg_pool2d(usual, 3))
    wide = Q.values.astype(np.int32)
    assert (library.dequantize(Quantized(view(wide), 1, 0)) == plain(wide)).all()


def test_a_tensor_that_requires_grad(library):
    x = torch.from_numpy(X).requires_grad_()
    assert_same(library.quantize_per_tensor(x, 0.1, 100, "quint8"), Q)


PER_CHANNEL = Quantized(Q.values, [1, 1], [0, 0], 0)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("relu6", [X], TypeError, "expected a Quantized"),
        ("relu6", [torch.ones(1)], TypeError, "expected a Quantized"),
        ("relu6", [PER_CHANNEL], ValueError, "per tensor"),
        ("relu6", [Quantized(X, 1, 0)], TypeError, "uint8, int8 or int32, not float32"),
        ("relu6", [Quantized([1], 1, 0)], TypeError, "NumPy array"),
        ("relu6", [Quantized(None, 1, 0)], TypeError, "NumPy array"),
        ("sigmoid", [Quantized(np.zeros(1, np.int32), 1, 0)], TypeError, "not qint32"),
        ("sigmoid", [Quantized(Q.values, 0, 0)], ValueError, "finite and positive"),
        ("sigmoid", [Quantized(Q.values, 1, -1)], ValueError, "from 0 to 255"),
        ("sigmoid", [Quantized(Q.values, "1", 0)], TypeError, "real number"),
        ("sigmoid", [Quantized(Q.values, None, 0)], TypeError, "real number"),
        ("add_scalar", [Q, np.inf], ValueError, "must be finite"),
        ("add_scalar", [Q, 1e300], ValueError, "finite and positive"),
        ("mul_scalar", [Q, np.nan], ValueError, "must be finite"),
        ("mul_scalar", [Q, 1e-300], ValueError, "finite and positive"),
        ("add", [Q, Quantized(Q.values[..., :3], 1, 0), 1, 0], ValueError, "broadcast"),
        ("mul", [Q, Quantized(Q.values.view(np.int8), 1, 0), 1, 0], TypeError, "same dtype"),
        ("mul", [Q, Q, 1, 0.5], ValueError, "whole number"),
        ("hardswish", [Q, -1, 0], ValueError, "finite and positive"),
        ("dequantize", [Quantized(Q.values, [1], [0], 0)], ValueError, "2 channels"),
        ("dequantize", [Quantized(Q.values, [1], [0], 4)], ValueError, "out of range"),
        ("adaptive_avg_pool2d", [Q, 0], ValueError, "output_size"),
        ("adaptive_avg_pool2d", [Q, (1, 2, 3)], ValueError, "output_size"),
        ("adaptive_avg_pool2d", [Q, 1.5], TypeError, "integer"),
        ("adaptive_avg_pool2d", [Quantized(Q.values[0, 0], 1, 0), 1], ValueError, "3 or 4"),
        ("adaptive_avg_pool2d", [Quantized(Q.values[..., :0], 1, 0), 1], ValueError, "not empty"),
    ],
)
def test_bad_arguments(library, name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(library, name)(*arguments)


@pytest.mark.skipif(psutil.virtual_memory().available < 7e9, reason="needs 7 GB")
def test_more_than_two_billion_elements():
    x = np.zeros((2**15 + 1, 2**16), np.float32)  # untouched pages cost no memory
    x[-1, -1] = 9
    observer = kernels.MinMaxObserver()
    observer(x)
    assert observer.max_val == 9
    q = kernels.quantize_per_channel(x, np.ones(len(x)), np.ones(len(x), int), 0, "quint8")
    assert kernels.relu6(Quantized(q.values, 1, 0)).values[-1, -2:].tolist() == [1, 6]
    pooled = kernels.adaptive_avg_pool2d(Quantized(q.values[None], 1, 0), (None, 2**13))
    assert pooled.values[0, -1, -2:].tolist() == [1, 2]


def everything(library=kernels):
    """Every threaded kernel, on inputs large enough to be shared out."""
    x = np.random.default_rng(0).standard_normal((5, 33, 167, 171), np.float32)
    found = []
    for each in (x, np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)):
        q = library.quantize_per_tensor(each, 0.03, 100, "quint8")
        observer = library.PerChannelMinMaxObserver(1)
        observer(each)
        pooled = [library.adaptive_avg_pool2d(q, size) for size in (1, 5)]
        results = [library.sigmoid(q), library.mul(q, pooled[0], 0.01, 9), *pooled]
        found += [library.dequantize(q), observer.min_val, *(result.values for result in results)]
    return [array.tobytes() for array in found]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_from_several_callers_and_after_a_fork(two_threads):
    expected = everything(reference)
    with ThreadPoolExecutor(3) as callers:
        assert all(found == expected for found in callers.map(everything, [kernels] * 3))
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(everything).get(timeout=60) == expected


def test_an_observer_shared_by_threads_loses_nothing():
    observer = kernels.HistogramObserver()
    batches = [np.linspace(-n, n, 100_000, dtype=np.float32) for n in range(1, 41)]
    with ThreadPoolExecutor(4) as callers:
        list(callers.map(observer, batches))
    assert (observer.max_val, observer.histogram.sum()) == (40, pytest.approx(4_000_000))


def test_python_can_exit_while_a_daemon_thread_is_in_a_kernel():
    program = (
        "import threading, time, numpy; from opbench import kernels\n"
        "q = kernels.Quantized(numpy.zeros(2**17, 'uint8'), 1, 0)\n"
        "work = lambda: all(kernels.relu6(q) for _ in iter(int, 1))\n"
        "threading.Thread(target=work, daemon=True).start(); time.sleep(0.1)"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
