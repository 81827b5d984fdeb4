"""`python launch.py JOBS_PYTHON ARGUMENT...` is `opbench ARGUMENT...`, acting for that interpreter.

opbench's dependencies live in an environment of their own, so that the job's packages stay as they
are. Yet it is the job's packages that benchmarks must import, and that the sides are built against.
"""

import os
import runpy
import subprocess
import sys
from pathlib import Path


def act_for(python: str) -> None:
    # The spare Python has been loaded by now, and its libpython must not replace the job's own.
    if (libraries := os.environ.pop("OPBENCH_JOB_LIBRARY_PATH", None)) is not None:
        os.environ["LD_LIBRARY_PATH"] = libraries
        if not libraries:
            del os.environ["LD_LIBRARY_PATH"]
    program = "import sys; [print(entry) for entry in sys.path]"
    printed = subprocess.check_output([python, "-E", "-c", program], text=True)
    # The gate starts its workers and its builds with this.
    sys.executable = python
    # It also looks up which torch and build tools are installed. Its own packages stay ahead.
    folders = map(Path, printed.splitlines())
    sys.path += [str(it) for it in folders if it.name in ("site-packages", "dist-packages")]


if __name__ == "__main__":
    act_for(sys.argv.pop(1))
    runpy.run_module("opbench", run_name="__main__")
