"""Recorded suites: a model's operator calls, as data. docs/recording.md describes the format."""

from typing import Final

FORMAT: Final = "opbench-suite"
VERSION = 1

CALLS_FILE = "opbench-suite.json"
VALUES_SUFFIX = ".safetensors"  # The values are beside the calls, in a file of the same stem.

# Of torch's own operators, only those in these namespaces are replayed.
TORCHS_NAMESPACES = ("aten", "prims", "quantized", "_quantized", "mkldnn", "onednn", "mkl")
