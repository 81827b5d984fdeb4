from types import SimpleNamespace

import numpy as np
import pytest
import torch

from opbench import Timed
from opbench.worker.probes.instruments import INSTRUMENTS
from opbench.worker.probes.onednn import primitives_in
from opbench.worker.probes.operands import odd_values
from opbench.worker.probes.subject import Subject


def probe(instrument, call, reset=None):
    made = SimpleNamespace(devices=[], data=dict)
    return INSTRUMENTS[instrument](Subject(made, Timed(call, reset=reset), True, 1000, 0))


def test_operators_are_counted_without_those_of_the_reset():
    x = torch.ones(64)
    found = probe("operators", lambda: (x.clone(), x.clone()), reset=x.sin)["by_name"]
    assert (found["aten::copy_"]["calls"], found["aten::copy_"]["callers"]) == (2, ["aten::clone"])
    assert "aten::sin" not in found
    assert probe("allocations", lambda: (x.clone(), x.clone()))["total_bytes"] == 512


def test_operands_are_seen_inside_the_call():
    x = torch.full((4, 4), 1e-20)
    found = probe("operands", lambda: (x * x, x.double().t().exp()))
    assert found["denormal"] == 16
    assert found["by_operator"]["aten::exp"] == {"dtype": "float64", "elements": 16, "scattered": 1}


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_odd_values(make):
    assert odd_values(make(np.float32([0, 1, 1e-40, np.nan, -np.inf]))) == (1, 2)


def test_flushing_is_put_back():
    probe("flushing", lambda: None)
    assert torch.tensor(1e-20) * 1e-20 > 0


def test_onednns_old_and_new_logs():
    log = [
        "onednn_verbose,v1,primitive,info,template:operation,engine,primitive,exec_time",
        "onednn_verbose,v1,primitive,exec,cpu,convolution,jit:avx2,forward,src:f32,,mb1,0.5",
        "dnnl_verbose,exec,cpu,convolution,gemm:jit,forward,src:f32,,mb1,1.5\n",
        "the benchmark's own print,exec,1,2,3,4",
    ]
    assert primitives_in(log) == {
        "convolution": {"implementations": ["gemm:jit", "jit:avx2"], "calls": 2, "us": 2000}
    }


def test_the_lines_of_a_long_call_are_counted_to_its_end():
    def loop():
        for _ in range(250_000):
            pass

    assert probe("lines", loop)["loop (test_probes.py)"] > 500_000
