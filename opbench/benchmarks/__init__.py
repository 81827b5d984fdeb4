"""The bundled benchmarks. Importing this package registers them.

In a gate they run under another release's worker, so they use only opbench's public API.
"""

import importlib
import pkgutil

# Every public module here holds benchmarks, so a new one needs no listing.
__all__ = sorted(name for _, name, _ in pkgutil.iter_modules(__path__) if not name.startswith("_"))

for _name in __all__:
    importlib.import_module(f".{_name}", __name__)
