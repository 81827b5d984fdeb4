"""Installs this checkout in an environment of its own, and prints the path of its interpreter.

It runs as a script before anything is installed, so it needs only the standard library.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import tomllib

_CHECKOUT = Path(__file__).resolve().parents[2]
_FINISHED = ".finished"
# The job's choice of index still holds. These would install among its packages, or apply its pins.
_JOBS_SETTINGS = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PYTHONPATH")
_OWN_SETTINGS = {
    "PIP_USER": "0",
    "PIP_NO_DEPS": "0",
    "PIP_REQUIRE_HASHES": "0",
    "PIP_CONSTRAINT": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def requirements() -> list[str]:
    """Torch is left out, because only workers import it, and they run in the job's environment."""
    project = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = project["dependencies"] + project["optional-dependencies"]["html"]
    return [each for each in listed if not re.match(r"torch(?![\w.-])", each)]


def install(folder: Path, with_kernels: bool) -> Path:
    """A job's later gates find it there."""
    key = hashlib.sha256(repr([_CHECKOUT, sys.executable, with_kernels]).encode()).hexdigest()
    home = folder.resolve() / f"environment-{key[:12]}"
    python = home / "bin" / "python"
    if (home / _FINISHED).exists():
        return python
    # pip stays outside it, or the gate would take the job to have pip and setuptools too.
    venv.create(home, clear=True, symlinks=True)
    with tempfile.TemporaryDirectory(dir=folder) as tools:
        venv.create(tools, symlinks=True, with_pip=True)
        pip = [f"{tools}/bin/python", "-I", "-m", "pip", "--python", str(python), "install", "-q"]
        _run([*pip, *requirements()])
        itself = [*pip, "--no-deps", str(_CHECKOUT)]
        if not (with_kernels and _builds_kernels(itself)):
            _run([*itself, "--config-settings", "wheel.cmake=false"])
    (home / _FINISHED).touch()
    return python


def _builds_kernels(command: list[str]) -> bool:
    try:
        _run(command)
    except subprocess.CalledProcessError:
        print(
            "::warning title=opbench::opbench.kernels could not be compiled. Only benchmarks that "
            "import it, such as the bundled ones, need it; `kernels: false` skips the attempt.",
            file=sys.stderr,
        )
        return False
    return True


def _run(command: list[str]) -> None:
    kept = {name: value for name, value in os.environ.items() if name not in _JOBS_SETTINGS}
    subprocess.run(command, check=True, stdout=sys.stderr, env=kept | _OWN_SETTINGS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to make the environment")
    parser.add_argument("--kernels", choices=("true", "false"), default="true", type=str.lower)
    arguments = parser.parse_args()
    try:
        print(install(arguments.folder, arguments.kernels == "true"))
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"::error title=opbench::cannot install opbench: {error}\n")
