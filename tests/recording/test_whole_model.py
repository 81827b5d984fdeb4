"""The model itself, as a gate times it and compares its output."""

import pytest
import torch
from commands import write

from opbench.errors import InputError
from opbench.recording.whole_model import model_class
from opbench.worker.calling import call_once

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

    def plain(): return nn.Linear(4, 4), torch.ones(4)
    def narrow(): return Narrow(4, 4), torch.ones(4)
    def learning(): return Learning(4, 4), torch.ones(4)
    def in_place(): return nn.ELU(inplace=True), -torch.ones(4)
"""


def benchmark(function, backward=False):
    file = str(write(f"models_of_{function}.py", MODELS).resolve())
    return model_class("Model", {"file": file, "function": function, "backward": backward})()


@pytest.mark.parametrize(
    ("function", "accepted", "refused"), [("plain", 1.0005, 1.01), ("narrow", 1.01, 1.1)]
)
def test_the_output_may_differ_by_the_rounding_of_its_numbers(function, accepted, refused):
    model = benchmark(function)
    (output,) = call_once(model.unmodified())
    model.check("torch", [output * accepted], [output])
    for wrong in (output * refused, output * torch.nan, output[:2]):
        with pytest.raises(AssertionError):
            model.check("torch", [wrong], [output])


def test_a_model_that_changes_its_weights_has_no_output_to_compare():
    assert call_once(benchmark("learning").unmodified()) is None


def test_every_call_gets_the_same_input():
    timed = benchmark("in_place").unmodified()
    first = call_once(timed)[0].clone()
    assert torch.equal(call_once(timed)[0], first)


def test_backward_needs_something_to_differentiate():
    with pytest.raises(InputError, match="requires a gradient"):
        call_once(benchmark("in_place", backward=True).unmodified())
