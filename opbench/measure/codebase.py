"""Where the code under measurement comes from. A run has one codebase, and a gate has two."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ..worker.protocol import THREAD_VARIABLES, Imports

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
    variables: tuple[tuple[str, str], ...] = ()  # They win over the controller's own.
    compile_cache: str | None = None  # A folder in place of the user's cache of compiled code.

    def thread_variables(self, threads: int) -> dict[str, int]:
        """A side's own count for OpenMP, or else for MKL, takes the place of `threads`."""
        own = {k: int(v.partition(",")[0]) for k, v in self.variables if k in THREAD_VARIABLES}
        usual = own.get("OMP_NUM_THREADS") or own.get("MKL_NUM_THREADS") or threads
        return dict.fromkeys(THREAD_VARIABLES, usual) | own

    def for_worker(self) -> Imports:
        return {
            "library": list(self.library) if self.library else None,
            "root": self.root,
            "import_dirs": list(self.import_dirs),
            "foreign": list(self.foreign),
        }
