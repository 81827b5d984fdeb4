"""The bundled benchmarks. Importing this package registers them.

In a gate they run under another release's worker, so they use only opbench's public API.
"""

from . import binary, everyday, histogram, min_max, pooling, quantize, unary

__all__ = ["binary", "everyday", "histogram", "min_max", "pooling", "quantize", "unary"]
