"""Where the code under measurement comes from. A run has one side; a gate has two."""

import sys
from dataclasses import dataclass

import opbench

# An editable install keeps the sources and the built extension in different folders.
CONTROLLER = tuple(
    dict.fromkeys([opbench.__file__.removesuffix("/__init__.py"), *opbench.__path__])
)


@dataclass(frozen=True)
class Side:
    label: str = ""
    python: str = sys.executable
    # The folders with `kernels` and `benchmarks` in them. None: the interpreter's own opbench.
    library: tuple[str, ...] | None = CONTROLLER
    root: str | None = None  # the side's tree, if it has one
    cwd: str | None = None
    import_dirs: tuple[str, ...] = ()  # their modules win over installed ones
    foreign: tuple[str, ...] = ()  # trees that nothing may be imported from
