"""The class that operator_benchmark's files derive from."""

from typing import Any

import torch

from ..suite.case import case_name


class TorchBenchmarkBase(torch.nn.Module):
    """`init(**config)` fills the dict `self.inputs`, whose values `forward` gets in order."""

    def __init__(self) -> None:
        super().__init__()
        self.user_given_name: str | None = None
        self._is_backward = False
        self._gradient_input = 0  # which call of auto_set says yes; 0 for all of them
        self._auto_set_calls = 0

    def auto_set(self) -> bool:
        """Whether the input being made is to get a gradient."""
        if not self._is_backward:
            return False
        self._auto_set_calls += 1
        return self._gradient_input in (0, self._auto_set_calls)

    def set_module_name(self, name: str) -> None:
        self.user_given_name = name

    def module_name(self) -> str:
        return self.user_given_name or type(self).__name__

    def test_name(self, /, **config: Any) -> str:
        # With no parameters, its name still has the separator.
        return case_name(self.module_name(), config or {"": ""})

    def get_memory_traffic_bytes(self) -> int | None:
        """Supposes that every input is read, and that the output is like the largest."""
        inputs = vars(self).get("inputs", {}).values()
        tensors = list(filter(torch.is_tensor, inputs))
        # As in the original, the largest is the one with the most elements, of whatever type.
        output = [max(tensors, key=torch.numel)] if tensors else []
        return sum(it.numel() * it.element_size() for it in tensors + output) if tensors else None
