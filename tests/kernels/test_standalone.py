"""Checks the standalone program's outputs against the NumPy reference.

`make test-arm` and `make test-native` build it in several ways and name each in $OPBENCH_PROGRAM.
"""

import itertools
import os
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from opbench.kernels import Quantized, reference
from opbench.kernels._arguments import QTYPES

PROGRAM = shlex.split(os.environ.get("OPBENCH_PROGRAM", ""))
pytestmark = pytest.mark.skipif(not PROGRAM, reason="run by make test-arm and make test-native")


def expected_output(operation, qtype, numbers, inputs):
    sizes = [int(number) for number in numbers]

    def array(index, dtype=qtype.storage):
        return np.frombuffer(inputs[index], dtype)

    def operand(index):
        return Quantized(array(index), *numbers[2 * index : 2 * index + 2])

    if operation == "quantize":
        x = array(2, np.float32).reshape(sizes)
        qparams = array(0, np.float32), array(1, np.int32)
        return reference.quantize_per_channel(x, *qparams, 1, qtype.name).values
    if operation == "dequantize":
        qparams = array(0, np.float32), array(1, np.int32)
        return reference.dequantize(Quantized(array(2).reshape(sizes), *qparams, 1))
    if operation == "channel_ranges":
        observer = reference.PerChannelMinMaxObserver(1)
        observer(array(0, np.float32).reshape(sizes))
        return np.stack([observer.min_val, observer.max_val], 1)
    if operation == "histogram":
        observers = [reference.HistogramObserver(sizes[0], approximate=way) for way in (0, 1)]
        for observer, batch in itertools.product(observers, (0, 1)):
            observer(array(batch, np.float32))
        return np.append(observers[0].histogram, [each.calculate_qparams() for each in observers])
    if operation == "broadcast":
        return (np.repeat if sizes[1] else np.tile)(array(0), sizes[0])
    if operation == "adaptive_avg_pool2d":
        q = Quantized(array(0).reshape(sizes[:4]).transpose(0, 3, 1, 2), 1, 0)
        return reference.adaptive_avg_pool2d(q, sizes[4:]).values.transpose(0, 2, 3, 1)
    if operation in ("add", "mul"):
        return getattr(reference, operation)(operand(0), operand(1), *numbers[4:]).values
    extra = {"add_scalar": numbers[2:3], "mul_scalar": numbers[2:3], "hardswish": numbers[3:]}
    return getattr(reference, operation)(operand(0), *extra.get(operation, [])).values


def test_every_path_gives_the_references_bits():
    done = subprocess.run([*PROGRAM, "check", "dump.txt"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if isas := os.environ.get("OPBENCH_EXPECTED_ISAS"):
        assert done.stderr.endswith(f" 0 differences, on {isas}\n")
    checked = Counter()
    for line in Path("dump.txt").read_text().splitlines():
        operation, code, numbers, *buffers = line.split(" ")
        *inputs, output = map(bytes.fromhex, buffers)
        numbers = [float(number) for number in numbers.split(",")[:-1]]
        expected = expected_output(operation, QTYPES[int(code)], numbers, inputs)
        assert expected.tobytes() == output, (checked.total(), operation, code, numbers)
        checked[operation] += 1
    assert len(checked) == 13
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
