"""Lets the public classes print as tables."""

import importlib
from types import ModuleType


class Displayed:
    def __repr__(self) -> str:
        return str(_display().as_text(self))

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        return str(_display().as_html(self))


def _display() -> ModuleType:
    """That module imports this folder, so it is found only when something is to be shown."""
    return importlib.import_module("opbench.formats.display")
