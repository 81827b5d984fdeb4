"""`python -m opbench.compat MODULE [FLAG...]` is `opbench run` on that module's file."""

import os
import sys
from pathlib import Path

from .. import exit_codes
from ..__main__ import main

USAGE = "usage: python -m opbench.compat MODULE [flags of `opbench run`]"


def file_of(module: str) -> Path | None:
    """Found without importing its package, which would need operator_benchmark."""
    if module.endswith(".py") or os.sep in module:
        return Path(module)
    stems = [Path(folder, *module.split(".")) for folder in (os.curdir, *sys.path)]
    candidates = (path for stem in stems for path in (Path(f"{stem}.py"), stem))
    return next(filter(Path.exists, candidates), None) if module.strip(".") else None


if __name__ == "__main__":
    module = sys.argv[1] if sys.argv[1:] else "-"
    if module in ("-h", "--help"):
        print(USAGE, end="\n\n", flush=True)
        main(["run", "--help"])
    if module.startswith("-") or not (file := file_of(module)):
        message = USAGE if module.startswith("-") else f"error: no module named {module!r} here"
        print(message, file=sys.stderr)
        sys.exit(exit_codes.BAD_INPUT)
    main(["run", str(file), *sys.argv[2:]])
