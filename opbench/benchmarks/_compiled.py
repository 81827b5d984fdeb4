"""torch.compile as a peer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import opbench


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
