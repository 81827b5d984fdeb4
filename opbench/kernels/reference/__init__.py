"""The kernels in plain NumPy and Python: the definition that the optimized ones must match."""

# Each module's `__all__` names what it makes public, so there is no second list here.
# ruff: noqa: F403

from typing import TYPE_CHECKING

from .._block_formats import Blocks as Blocks
from .._quantized import Quantized as Quantized
from ._blocks import *
from ._elementwise import *
from ._fake_quantize import *
from ._gguf import *
from ._histogram import *
from ._min_max import *
from ._pool import *
from ._quantize import *

# Type checkers follow the imports above. A computed `__all__` would hide those names from them.
if not TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_") and name != "TYPE_CHECKING"]
