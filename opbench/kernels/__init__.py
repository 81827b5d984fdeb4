"""Vectorized quantization kernels. `reference` has the same functions in plain NumPy."""

# Each module's `__all__` names what it makes public, so there is no second list here.
# ruff: noqa: F403

import importlib
from typing import TYPE_CHECKING

from . import reference as reference
from ._block_formats import Blocks as Blocks
from ._blocks import *
from ._fake_quantize import *
from ._gguf import *
from ._observers import *
from ._operators import *
from ._quantize import *
from ._quantized import Quantized as Quantized
from ._runtime import set_num_threads as set_num_threads
from ._runtime import supported_isas as supported_isas
from ._runtime import use_isa as use_isa

# Type checkers follow the imports above. A computed `__all__` would hide those names from them.
if not TYPE_CHECKING:
    __all__ = sorted(
        [*reference.__all__, "reference", "set_num_threads", "supported_isas", "use_isa"]
    )

    def __getattr__(name):
        if name in ("ao", "ops", "pt2e", "weights"):  # Only these modules import torch.
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'opbench.kernels' has no attribute {name!r}")
