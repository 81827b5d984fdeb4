"""The bundled benchmarks. Importing this package registers them.

In a gate they run under another release's worker, so they use only opbench's public API.
"""

from . import histogram, quantize

__all__ = ["histogram", "quantize"]
