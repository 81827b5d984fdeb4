"""The ledger of memory, and the lines that allocated it, on torch's tensors."""

from contextlib import closing

import pytest
import torch

from opbench import Timed
from opbench.analysis.memory import memory_causes
from opbench.worker import footprint
from opbench.worker.footprint import Ledger
from opbench.worker.probes.owners import Owners


def training(keeps):
    model, history = torch.nn.Linear(256, 256), []
    optimizer, x = torch.optim.AdamW(model.parameters()), torch.randn(4, 256)

    def step():
        output = model(x)
        output.sum().backward()
        optimizer.step()
        if keeps:
            history.append(output.detach())

    return Timed(step)


@pytest.mark.parametrize("keeps", [False, True])
def test_a_training_step_holds_its_state_and_keeps_only_what_it_leaks(keeps):
    training(False).call()  # The optimizer imports much of torch.
    with closing(Ledger()) as ledger:
        kept = ledger.kept_by(training(keeps), seconds=1)
    assert kept["held"] == pytest.approx(4 * 256 * 256 * 4, rel=0.1)
    assert kept["growth"] == pytest.approx(4096 * keeps, rel=0.4)


def test_the_lines_that_allocate_and_keep_a_leak_are_named():
    def lines(keeps):
        with closing(Owners()) as owners:
            return owners.lines_of(training(keeps))

    allocates, keeps = memory_causes(["memory_growth"], lines(False), lines(True))
    assert "`output = model(x)`" in allocates.text and "history.append" in keeps.text


def test_the_ledger_never_holds_more_than_one_calls_events(monkeypatch):
    """Torch's table of them would grow with each doubling, as a leak does."""
    x, held, real = torch.ones(1), [], footprint.allocations_in

    def counting(threads):
        held.append(len(sizes := real(threads)))
        return sizes

    monkeypatch.setattr(footprint, "allocations_in", counting)
    with closing(Ledger()) as ledger:
        assert ledger.kept_by(Timed(lambda: x + x), seconds=0.5)["growth"] == 0
    assert max(held) == 2  # A block, and its release.
