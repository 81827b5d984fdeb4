"""Backward passes, compiled modes and peak memory."""

import pytest
import torch
from commands import write, write_benchmark

import opbench

ONCE = {"rounds": 2, "processes": 1}

SQUARE = """
    import numpy, torch

    class Lying(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * x)
        backward = staticmethod(lambda ctx, grad: 2 * grad)

    @opbench.register
    class Square(opbench.Benchmark):
        def setup(self):
            self.x = torch.randn(1024, 256)

        @opbench.variant
        def reference(self):
            return lambda: self.x * self.x

        @opbench.variant
        def power(self):
            return lambda: self.x.pow(2)

        @opbench.variant
        def wrong_gradient(self):
            return lambda: Lying.apply(self.x)

        @opbench.variant
        def in_numpy(self):
            values = self.x.detach().numpy()
            return lambda: numpy.square(values)

        @opbench.variant
        def with_out(self):
            out = torch.empty(self.x.shape)
            return lambda: torch.mul(self.x, self.x, out=out)

        @opbench.variant(default=False)
        def in_place(self):
            x = self.x.clone()
            return lambda: x.mul_(x).clamp_(max=1e6)

        @opbench.variant(default=False)
        def changes_when_compiled(self):
            is_compiled = lambda: torch.jit.is_tracing() or torch.compiler.is_compiling()
            return lambda: self.x * self.x + (1 if is_compiled() else 0)
"""


def by_variant(report, direction="forward"):
    return {each.variant: each for each in report.results if each.direction == direction}


def test_gradients_are_checked_and_peak_memory_is_real():
    write_benchmark("b.py", SQUARE)
    write("b.yaml", "Square: [{directions: [forward, backward]}]")
    report = opbench.run("b.py", **ONCE)
    forward, backward = by_variant(report), by_variant(report, "backward")
    assert {each.check for each in forward.values()} == {"passed"}
    assert {name: each.status for name, each in backward.items()} == {
        "reference": "ok",
        "power": "ok",
        "wrong_gradient": "wrong",
        "in_numpy": "skipped",
        "with_out": "skipped",
    }
    for variant in ("power", "in_numpy"):
        assert forward[variant].peak_bytes == pytest.approx(2**20, rel=0.01)


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this torch has no TorchScript")
def test_a_traced_variant_is_checked_against_eager():
    write_benchmark("b.py", SQUARE)
    variants = "power,in_numpy,in_place,changes_when_compiled"
    results = by_variant(opbench.run("b.py", use_jit=True, variants=variants, **ONCE))
    assert [each.status for each in results.values()] == ["ok", "skipped", "ok", "wrong"]
    assert results["power"].mode == "jit" and results["power"].compile_seconds > 0
    assert results["power"].peak_bytes >= 2**20  # the trace was not folded into a constant


def test_a_compiled_variant_is_checked_against_eager():
    write_benchmark("b.py", SQUARE)
    variants = "power,changes_when_compiled"
    power, changed = opbench.run("b.py", use_compile=True, variants=variants, **ONCE).results
    assert (power.mode, power.check, changed.status) == ("compile", "passed", "wrong")
    assert power.compile_seconds * 1e6 > power.best_us
