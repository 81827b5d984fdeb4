"""Checks the standalone program's outputs against the NumPy reference.

`make test-arm` and `make test-native` build it in several ways and name each in $OPBENCH_PROGRAM.
"""

import inspect
import itertools
import json
import os
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from opbench.kernels import Quantized, reference
from opbench.kernels._arguments import numpy_dtype
from opbench.kernels.reference import _fake_quantize

PROGRAM = shlex.split(os.environ.get("OPBENCH_PROGRAM", ""))
pytestmark = pytest.mark.skipif(not PROGRAM, reason="run by make test-arm and make test-native")


def channel_ranges(x):
    observer = reference.PerChannelMinMaxObserver(1)
    observer(x)
    return np.stack([observer.min_val, observer.max_val], 1)


def histogram(bins, *batches):
    observers = [reference.HistogramObserver(bins, approximate=way) for way in (False, True)]
    for observer, batch in itertools.product(observers, batches):
        observer(batch)
    return observers[0].histogram, np.array([each.calculate_qparams() for each in observers])


def broadcast(values, repeats, repeats_fastest):
    return (np.repeat if repeats_fastest else np.tile)(values, repeats)


def adaptive_avg_pool2d(channels_last, *output_size):
    q = Quantized(channels_last.transpose(0, 3, 1, 2), 1, 0)
    return reference.adaptive_avg_pool2d(q, output_size).values.transpose(0, 2, 3, 1)


def fake_quantize(incoming, *arguments):
    out, mask = _fake_quantize.forward(*arguments, True)
    return out, _fake_quantize.masked(incoming, mask)


def quantize_blocks(*arguments):
    options = dict(
        zip(["scaling", "tensor_scale", "packed", "scale_dtype"], arguments[3:], strict=True)
    )
    blocks = reference.quantize_blocks(*arguments[:3], **options)
    return tuple(blocks)[: 3 if blocks.format.startswith("uint") else 2]


# Any other call goes straight to the reference's function of that name.
ADAPTERS = {
    each.__name__: each
    for each in (
        channel_ranges,
        histogram,
        broadcast,
        adaptive_avg_pool2d,
        fake_quantize,
        quantize_blocks,
    )
}


def decoded(json_object):
    [(kind, arguments)] = json_object.items()
    if kind != "array":
        return getattr(reference, kind)(*arguments)
    digits, dtype, shape = arguments
    return np.frombuffer(bytes.fromhex(digits), numpy_dtype(dtype)).reshape(shape)


def bytes_of(result):
    if isinstance(result, tuple):
        return b"".join(map(bytes_of, result))
    return (result.values if isinstance(result, Quantized) else result).tobytes()


def test_every_path_gives_the_references_bits():
    done = subprocess.run([*PROGRAM, "check", "dump.txt"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if isas := os.environ.get("OPBENCH_EXPECTED_ISAS"):
        assert done.stderr.endswith(f" 0 differences, on {isas}\n")
    checked = Counter()
    for line in Path("dump.txt").read_text().splitlines():
        name, arguments, output = json.loads(line, object_hook=decoded)
        expected = (ADAPTERS.get(name) or getattr(reference, name))(*arguments)
        assert bytes_of(expected) == bytes.fromhex(output), (checked.total(), name, arguments)
        checked[name] += 1
    functions = {name for name in reference.__all__ if inspect.isfunction(getattr(reference, name))}
    # The program checks quantize_per_tensor as the case of one channel.
    assert set(checked) == (functions - {"quantize_per_tensor"}) | set(ADAPTERS)
    assert min(checked.values()) > 130


@pytest.mark.skipif("qemu" in "".join(PROGRAM[:1]), reason="slow, and the times would mean nothing")
def test_it_prints_operator_benchmarks_text():
    printed = subprocess.check_output(PROGRAM, text=True)
    assert printed.startswith("# " + "-" * 40 + "\n# PyTorch/Caffe2 Operator Micro-benchmarks\n")
    assert re.search(
        "# Benchmarking PyTorch: QAdd\n# Mode: Eager\n"
        r"# Name: QAdd_shape\(1,64,56,56\)_variantscalar\n"
        r"# Input: shape: \(1, 64, 56, 56\), variant: scalar\n"
        r"Forward Execution Time \(us\) : \d+\.\d{3}\n\n",
        printed,
    )
