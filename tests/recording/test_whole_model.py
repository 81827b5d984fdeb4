"""The model itself, as a gate times it and compares its output."""

from contextlib import closing

import pytest
import torch
from commands import write
from in_process import case_of

from opbench.errors import InputError
from opbench.suite.catalogue import Source
from opbench.worker.calling import call_once
from opbench.worker.checks.oracle import Oracle
from opbench.worker.instances import Instances
from opbench.worker.sources.models import model_class

MODELS = """
    import torch
    from torch import nn

    class Narrow(nn.Linear):
        def forward(self, x):
            with torch.autocast("cpu"):
                return super().forward(x).float()

    class Learning(nn.Linear):
        def forward(self, x):
            self.weight.add_(1)
            return super().forward(x)

    class Masked(nn.Linear):
        def forward(self, x):
            return super().forward(x) + torch.full([64, 64], -1e9).triu(1)

    class Cache:
        def __init__(self): self.layers = [{"keys": torch.ones(2)}]

    class Decode(nn.Module):
        def __init__(self):
            super().__init__()
            self.cache = Cache()
        def forward(self, x, cache=None):
            (layer,) = (cache or self.cache).layers
            layer["keys"] = torch.cat([layer["keys"], x])
            return layer["keys"]

    class Counting(nn.Module):
        calls = 0
        def forward(self, x):
            self.calls += 1
            return x + 1

    def plain(): return nn.Linear(64, 64), torch.randn(64, 64)
    def narrow(): return Narrow(64, 64), torch.randn(64, 64)
    def masked(): return Masked(64, 64), torch.randn(64, 64)
    def cache_as_argument(): return Decode(), (torch.ones(1), Cache())
    def cache_of_its_own(): return Decode().eval(), torch.ones(1)
    def counting(): return Counting().eval(), torch.ones(1)
    def learning(): return Learning(4, 4), torch.ones(4)
    def in_place(): return nn.ELU(inplace=True), -torch.ones(4)
"""


def benchmark(function, backward=False):
    file = str(write(f"models_of_{function}.py", MODELS).resolve())
    return model_class(Source("model", file, function, backward))()


def judged(function, change):
    """How base judges its own output after this change."""
    with closing(Instances(torch.get_num_threads())) as instances:
        instances.adopt(model := type(benchmark(function)))
        oracle = Oracle(instances, case_of(model.__name__), "torch", "eager", is_other_build=True)
        return oracle.judge(None, "torch", [change(oracle.output[0].clone())])["check"]


@pytest.mark.parametrize(
    ("function", "accepted", "refused"), [("plain", 1.000005, 1.001), ("narrow", 1.004, 1.1)]
)
def test_the_output_may_differ_by_the_rounding_of_its_numbers(function, accepted, refused):
    assert judged(function, lambda it: it * accepted) == "passed"
    for change in (lambda it: it * refused, lambda it: it * torch.nan, lambda it: it[:2]):
        assert judged(function, change) == "failed"


def test_a_mask_hides_no_error():
    assert judged("masked", lambda it: it.where(it < -1e8, -it)) == "failed"


@pytest.mark.parametrize("function", ["cache_as_argument", "cache_of_its_own"])
def test_a_cache_does_not_grow_from_call_to_call(function):
    timed = benchmark(function).unmodified()
    lengths = [len(call_once(timed)[0]) for _ in range(6)]
    assert lengths[1:] == [3 if function == "cache_as_argument" else 4] * 5


def test_state_that_leaves_the_output_alone_is_left_alone():
    model = benchmark("counting")
    for _ in range(6):
        call_once(model.unmodified())
    assert model.step.model.calls == 6


def test_a_model_that_changes_its_weights_has_no_output_to_compare():
    assert call_once(benchmark("learning").unmodified()) is None


def test_every_call_gets_the_same_input():
    timed = benchmark("in_place").unmodified()
    first = call_once(timed)[0].clone()
    assert torch.equal(call_once(timed)[0], first)


def test_backward_needs_something_to_differentiate():
    with pytest.raises(InputError, match="requires a gradient"):
        call_once(benchmark("in_place", backward=True).unmodified())
