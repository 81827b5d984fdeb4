"""Operator micro-benchmarks. The names below, and `opbench.kernels`, are the public API."""

import importlib

TYPE_CHECKING = False  # Even `typing` would lengthen the time in which Ctrl-C cannot be caught.
if TYPE_CHECKING:
    from .api import compare
    from .errors import InputError
    from .formats.readers import load
    from .report.comparison import Comparison
    from .report.model import Report
    from .runner.callables import timeit
    from .runner.run import run
    from .suite.benchmark import Benchmark, Skip, Timed, variant
    from .suite.registry import register

__version__ = "0.1.0"
__all__ = [
    "Benchmark",
    "Comparison",
    "InputError",
    "Report",
    "Skip",
    "Timed",
    "compare",
    "load",
    "register",
    "run",
    "timeit",
    "variant",
]

# Imported on first use: workers and `--help` must not pay for their dependencies.
_LAZY = {
    **dict.fromkeys(["Benchmark", "Skip", "Timed", "variant"], ".suite.benchmark"),
    "register": ".suite.registry",
    "InputError": ".errors",
    "Comparison": ".report.comparison",
    "compare": ".api",
    "Report": ".report.model",
    "load": ".formats.readers",
    "run": ".runner.run",
    "timeit": ".runner.callables",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "kernels":
            return importlib.import_module(".kernels", __name__)
        if name in _LAZY:
            globals()[name] = getattr(importlib.import_module(_LAZY[name], __name__), name)
            return globals()[name]
        raise AttributeError(f"module 'opbench' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
