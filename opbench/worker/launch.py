"""The script that starts a worker. It decides where every import comes from, then serves.

It cannot import from opbench until it has done so: the interpreter may have another version of
opbench installed, or none.
"""

import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .protocol import Startup

_MEASURED_PARTS = ("kernels", "benchmarks")


class CodebaseFinder:
    """Goes first on `sys.meta_path`, ahead of the finders that editable installs put there."""

    def __init__(self, controller: list[str]) -> None:
        self._controller = controller
        self.library: list[str] = []
        self.import_dirs: list[str] = []
        self._provided: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, *inner = name.split(".")
        if top == "opbench":
            return self._find_own(name, inner)
        if inner:
            return PathFinder.find_spec(name, path) if top in self._provided else None
        spec = PathFinder.find_spec(name, self.import_dirs)
        if spec is None or name in sys.stdlib_module_names:
            return None
        if spec.loader is None:  # a bare folder: part of a namespace package, or just a folder
            spec = PathFinder.find_spec(name, [*self.import_dirs, *sys.path])
            if spec is None or spec.loader is not None:
                return None
            spec.submodule_search_locations = list(spec.submodule_search_locations or [])
        self._provided.add(name)
        return spec

    def _find_own(self, name: str, inner: list[str]) -> ModuleSpec | None:
        if not inner:
            start = os.path.join(self._controller[0], "__init__.py")
            return importlib.util.spec_from_file_location(name, start)
        roots = self.library if inner[0] in _MEASURED_PARTS else self._controller
        spec = PathFinder.find_spec(name, [os.path.join(root, *inner[:-1]) for root in roots])
        if spec is None:  # returning None would let another finder supply the wrong side's
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def installed_library() -> list[str]:
    spec = importlib.util.find_spec("opbench")
    return list(spec.submodule_search_locations or []) if spec and spec.origin else []


def main() -> None:
    config: Startup = json.loads(sys.argv.pop(1))
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    sys.dont_write_bytecode |= bool(config["imports"]["root"])
    installed = installed_library() or config["controller"]
    sys.meta_path.insert(0, finder := CodebaseFinder(config["controller"]))

    from opbench.worker.forking import serve_forks
    from opbench.worker.paths import moved_into
    from opbench.worker.serve import serve

    config, preloaded = serve_forks(config) if config["serves_forks"] else (config, None)
    imports = config["imports"]
    finder.library, finder.import_dirs = imports["library"] or installed, imports["import_dirs"]
    if imports["root"]:
        sys.path[:] = [moved_into(imports["root"], entry, imports["foreign"]) for entry in sys.path]
    sys.path += imports["import_dirs"]
    serve(config, preloaded)


if __name__ == "__main__":
    main()
