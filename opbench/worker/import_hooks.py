"""Steps into the first import of chosen modules."""

import importlib.util
from collections.abc import Callable, Iterable
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Execute = Callable[[], None]


class ImportHook:
    """A finder for `sys.meta_path`. `around` runs in place of the module's code."""

    def __init__(self, names: Iterable[str], around: Callable[[ModuleSpec, Execute], None]) -> None:
        self._waiting, self._around = set(names), around
        self._is_searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_within(module: ModuleType) -> None:
                self._around(spec, partial(execute, module))
                self._waiting.discard(name)

            spec.loader.exec_module = execute_within  # type: ignore[method-assign]
        return spec
