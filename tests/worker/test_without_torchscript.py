import pytest
import torch

import opbench
from opbench.worker.compiling import compiled


def test_jit_mode_is_a_skip_in_a_torch_without_torchscript(monkeypatch):
    for name in ("script", "trace"):
        monkeypatch.delattr(torch.jit, name, raising=False)
    with pytest.raises(opbench.Skip, match="this torch has no TorchScript"):
        compiled(opbench.Timed(torch.ones(2).neg), "jit")
