import os
import subprocess
import sys

import numpy as np
import pytest
from arrays import ISAS

from opbench import kernels
from opbench.kernels._runtime import native

QUANTIZE = """
import sys, numpy as np
from opbench import kernels
kernels.quantize_per_channel(np.ones((1, 1), np.float32), [1], [0], 0, "qint8")
print(kernels._runtime.native.take_trace()["isa"], "torch" in sys.modules)
"""


def isa_in_use():
    kernels.quantize_per_channel(np.ones((1, 1), np.float32), [1], [0], 0, "qint8")
    return native.take_trace()["isa"]


def run_with_isa(isa):
    return subprocess.run(
        [sys.executable, "-c", QUANTIZE],
        env={**os.environ, "OPBENCH_ISA": isa},
        capture_output=True,
        text=True,
    )


def test_use_isa_nests_and_restores():
    default = isa_in_use()
    with kernels.use_isa("scalar"):
        with kernels.use_isa(ISAS[-1]):
            assert isa_in_use() == ISAS[-1]
        assert isa_in_use() == "scalar"
    assert isa_in_use() == default


def test_an_unavailable_isa_is_an_error():
    with pytest.raises(ValueError, match="this CPU has scalar"), kernels.use_isa("mmx"):
        pass


def test_the_environment_sets_the_default_and_torch_is_not_imported():
    assert run_with_isa("Scalar").stdout.split() == ["scalar", "False"]
    assert run_with_isa("").stdout.split() == [ISAS[-1], "False"]
    assert "OPBENCH_ISA: instruction set 'mmx'" in run_with_isa("mmx").stderr


def test_thread_count_is_checked():
    with pytest.raises(ValueError, match="from 1 to 1024"):
        kernels.set_num_threads(0)
