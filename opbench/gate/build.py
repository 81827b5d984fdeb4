"""Builds a side's package into the cache, without its dependencies."""

import hashlib
import importlib.metadata
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomllib
from packaging.requirements import InvalidRequirement, Requirement

from ..errors import InputError
from ..git import ask_git, without_git_variables
from ..suite.sources import files_under
from .cache import cached

_BUILD_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_ARGS")


def find_project(root: Path, start: Path) -> Path | None:
    """The nearest folder, from `start` up to `root`, that says how it is built."""
    for folder in (start, *start.parents):
        if folder.is_relative_to(root) and (
            (folder / "setup.py").is_file() or "build-system" in _pyproject(folder)
        ):
            return folder
    return None


def build(root: Path, project: Path, commit: str | None, announce: Callable[[], None]) -> Path:
    """Returns the folder to import from. Without a commit, the files' content is the key."""
    recipe = [str(project), sys.executable, sys.version, _version("torch"), _version("numpy")]
    digest = hashlib.sha256(repr([recipe, *map(os.environ.get, _BUILD_VARIABLES)]).encode())
    files = None if commit else _working_files(root)
    for file in files or []:
        content = file.read_bytes() if file.is_file() else os.fsencode(file.readlink())
        digest.update(os.fsencode(file) + b"\0" + hashlib.sha256(content).digest())

    def make(target: Path) -> None:
        announce()
        # Builds litter their source folder, so they get a copy.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            copy = Path(scratch, "source")
            _copy(root, files, copy)
            _install(copy / project.relative_to(root), target)

    return cached("builds", f"{(commit or 'files')[:12]}-{digest.hexdigest()[:16]}", make)


def _pyproject(folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / 'pyproject.toml'}: {error}") from None


def _working_files(root: Path) -> list[Path]:
    """What git tracks or does not ignore, or outside git whatever looks like source."""
    listed = ask_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not listed:
        return [file for file in files_under(root) if file.is_file() or file.is_symlink()]
    files = []
    for path in sorted({root / name for name in listed.split("\0") if name}):
        if path.is_file() or path.is_symlink():
            files.append(path)
        elif path.is_dir():  # a submodule
            files += _working_files(path) if (path / ".git").exists() else []
    return files


def _copy(root: Path, files: list[Path] | None, destination: Path) -> None:
    if files is None:
        shutil.copytree(root, destination, symlinks=True)
    for file in files or []:
        copy = destination / file.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy, follow_symlinks=False)  # a new time, so that nothing looks built


def _version(package: str) -> str | None:
    with suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(package)
    return None


def _isolation_attempts(project: Path) -> list[bool]:
    """An isolated build fetches its own tools. It is a last resort, and never fetches torch."""
    listed = _pyproject(project).get("build-system", {}).get("requires", ["setuptools"])
    try:
        needs = [
            need for need in map(Requirement, listed) if not need.marker or need.marker.evaluate()
        ]
    except InvalidRequirement as error:
        raise InputError(f"pyproject.toml: {error}") from None
    if any(need.name.lower() == "torch" for need in needs):
        return [False]
    have_all = all((has := _version(need.name)) and has in need.specifier for need in needs)
    return [False, True] if have_all else [True]


def _install(project: Path, target: Path) -> None:
    logs = []
    for isolated in _isolation_attempts(project):
        code, log = _pip(project, target, isolated)
        if code == 0:
            return
        logs.append(log)
    lines = logs[0].strip().splitlines()
    errors = [line for line in lines[:-25] if "error:" in line][:10]
    raise InputError("pip install failed:\n" + "\n".join([*errors, *lines[-25:]]))


def _pip(project: Path, target: Path, isolated: bool) -> tuple[int, str]:
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--disable-pip-version-check"]
    command += ["--target", str(target), *([] if isolated else ["--no-build-isolation"])]
    environment = {
        "SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0",  # the copy has no history to take one from
        **without_git_variables(),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
    }
    with subprocess.Popen(
        [*command, str(project)],
        cwd=target.parent,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    ) as pip:
        try:
            log = pip.communicate()[0]
        except BaseException:
            os.killpg(pip.pid, signal.SIGKILL)  # its compilers too
            raise
    return pip.returncode, log.decode(errors="replace")
