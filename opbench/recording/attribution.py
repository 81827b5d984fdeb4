"""Says which module of a model is making the present call."""

import inspect

import torch
from torch import nn


class Attribution:
    """It reads the stack, because hooks would turn off the fast paths of torch's own layers."""

    def __init__(self, model: nn.Module) -> None:
        self._names = {id(it): name or type(it).__name__ for name, it in model.named_modules()}
        self._by_node: dict[int, str | None] = {}

    def module(self) -> str | None:
        """A call of the backward pass belongs to the module whose forward call it answers."""
        if node := torch._C._current_autograd_node():
            return self._by_node.get(node._sequence_nr())
        name = self._on_the_stack()
        # Autograd has made the call's node by now, if the call gets one.
        self._by_node.setdefault(torch.autograd._get_sequence_nr() - 1, name)  # type: ignore[attr-defined]
        return name

    def _on_the_stack(self) -> str | None:
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            is_method = frame.f_code.co_varnames[:1] == ("self",)
            if is_method and (name := self._names.get(id(frame.f_locals.get("self")))):
                return name
        return None


def is_in_backward_pass() -> bool:
    return torch._C._current_autograd_node() is not None
