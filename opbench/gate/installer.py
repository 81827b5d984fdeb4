"""Installs packages for this interpreter into a folder, whether or not it has pip."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..git import without_git_variables

_PIP_INSTALL = ("install", "--disable-pip-version-check")
# Its input ends when this process does. It asks first, because ninja gives each compiler a group
# of its own, and stops those only if it is asked to end.
_WATCHER = "trap '' TERM HUP; read done || { kill -TERM 0; sleep 1; kill -KILL 0; }"


class Outcome(NamedTuple):
    succeeded: bool
    log: str


class Installer:
    """The environment's own pip, or else uv, or else the pip that Python comes with.

    It keeps its files in `scratch`, and never changes the environment.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._search_path = [os.path.dirname(sys.executable), *os.get_exec_path()]
        self._variables = {
            "SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0",  # A side's copy has no history to give one.
            **without_git_variables(),
        }
        self.name, self._command = self._choose()

    def install(self, project: Path, target: Path, isolated: bool) -> Outcome:
        """Builds a project, and leaves out its dependencies."""
        flags = ["--no-deps", *([] if isolated else ["--no-build-isolation"])]
        return self._run([*self._command, *flags, "--target", str(target), str(project)])

    def add_tools(self, requirements: Sequence[str]) -> Outcome:
        """Fetches packages for the builds that follow. It fails if one of them needs torch."""
        tools, constraints = self._scratch / "tools", self._scratch / "constraints.txt"
        constraints.write_text("torch<0\n")
        # The name is relative because uv splits this flag's value at spaces.
        flags = ["--constraint", constraints.name, "--target", str(tools)]
        outcome = self._run([*self._command, *flags, *requirements])
        self._search_path.insert(0, str(tools / "bin"))
        import_path = filter(None, [str(tools), self._variables.get("PYTHONPATH")])
        self._variables["PYTHONPATH"] = os.pathsep.join(import_path)
        return outcome

    def _choose(self) -> tuple[str, list[str]]:
        if importlib.util.find_spec("pip"):
            return "pip", [sys.executable, "-m", "pip", *_PIP_INSTALL]
        if uv := shutil.which("uv", path=os.pathsep.join(self._search_path)):
            # Copies, since a build that linked into uv's cache would break when that is cleaned.
            flags = ["--link-mode=copy", "--python", sys.executable]
            return "uv pip", [os.path.abspath(uv), "pip", "install", *flags]
        if wheel := _bundled_pip():
            return "pip", [sys.executable, str(wheel / "pip"), *_PIP_INSTALL]
        raise InputError(f"{sys.executable} has no pip; install pip, or put uv on the PATH")

    def _run(self, command: list[str]) -> Outcome:
        with _watched_group() as group:
            done = subprocess.run(
                command,
                cwd=self._scratch,
                env=self._variables | {"PATH": os.pathsep.join(self._search_path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=group,
                check=False,
            )
        return Outcome(done.returncode == 0, done.stdout.decode(errors="replace"))


@contextmanager
def _watched_group() -> Iterator[int]:
    """A process group that is stopped if the block raises, or this process is killed."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        process_group=0,
    ) as watcher:
        yield watcher.pid
        watcher.communicate(b"done\n")


def _bundled_pip() -> Path | None:
    """The wheel that `ensurepip` would install. pip can run from it as it is."""
    folders = [sysconfig.get_config_var("WHEEL_PKG_DIR")]  # Linux distributions move it here.
    if (ensurepip := importlib.util.find_spec("ensurepip")) and ensurepip.origin:
        folders.append(Path(ensurepip.origin).with_name("_bundled"))
    wheels = (wheel for each in folders if each for wheel in Path(each).glob("pip-*.whl"))
    return next(wheels, None)
