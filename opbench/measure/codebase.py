"""Where the code under measurement comes from. A run has one codebase, and a gate has two."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ..worker.protocol import Imports

# An editable install keeps the sources and the built extension in different folders.
CONTROLLER = tuple(
    dict.fromkeys([str(Path(__file__).parents[1]), *sys.modules["opbench"].__path__])
)


@dataclass(frozen=True)
class Codebase:
    python: str = sys.executable
    # These folders hold `kernels` and `benchmarks`. None means the interpreter's own opbench.
    library: tuple[str, ...] | None = CONTROLLER
    root: str | None = None  # Only a side of a gate has a tree of its own.
    cwd: str | None = None
    import_dirs: tuple[str, ...] = ()  # Their modules win over installed ones.
    foreign: tuple[str, ...] = ()  # Nothing may be imported from these trees.

    def for_worker(self) -> Imports:
        return {
            "library": list(self.library) if self.library else None,
            "root": self.root,
            "import_dirs": list(self.import_dirs),
            "foreign": list(self.foreign),
        }
