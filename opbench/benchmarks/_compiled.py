"""A formula in plain torch, and torch.compile, as peers."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import opbench

from ._variants import Call, KernelBenchmark, peer

# A call on tensors, and what makes its output comparable with the reference's.
Formula = tuple[partial[Any], Callable[[Any], Any]]


class FormulaBenchmark(KernelBenchmark):
    @abstractmethod
    def formula(self) -> Formula: ...

    @peer
    def plain(self) -> Call:
        call, wrap = self.formula()
        return opbench.Timed(call, result=lambda: wrap(call()))

    @peer
    def compiled(self) -> Call:
        eager, wrap = self.formula()
        call = compiled(eager.func, *eager.args)
        return opbench.Timed(call, result=lambda: wrap(call()))


def compiled(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Compiles it whole, for these shapes alone. A later set-up of the case finds that code."""
    # The cases of a class share their function, and would soon pass torch's limits.
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 2**20
    options: Any = {"compile_threads": 1}  # A pool would still be starting during the samples.
    whole = torch.compile(function, fullgraph=True, dynamic=False, options=options)
    call = partial(whole, *arguments)
    try:
        call()
    except torch._dynamo.exc.TorchDynamoException as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())[:200]
        raise opbench.Skip(f"torch.compile fails on it: {cause}") from None
    return call
