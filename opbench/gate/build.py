"""Builds a side's package into the cache, without its dependencies."""

import hashlib
import importlib.metadata
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomllib
from packaging.requirements import InvalidRequirement, Requirement

from ..errors import InputError
from ..git import ask_git
from ..suite.sources import files_under
from .cache import cached
from .installer import Installer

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
            _install(Installer(Path(scratch)), copy / project.relative_to(root), target)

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


def _build_requirements(project: Path) -> list[Requirement]:
    listed = _pyproject(project).get("build-system", {}).get("requires", ["setuptools"])
    try:
        return [
            need for need in map(Requirement, listed) if not need.marker or need.marker.evaluate()
        ]
    except InvalidRequirement as error:
        raise InputError(f"pyproject.toml: {error}") from None


def _is_installed(need: Requirement) -> bool:
    version = _version(need.name)
    return version is not None and version in need.specifier


def _install(installer: Installer, project: Path, target: Path) -> None:
    """Tools are fetched only if the environment's own do not suffice, and torch never is."""
    needs = _build_requirements(project)
    tools = [need for need in needs if need.name.lower() != "torch"]
    missing = [str(need) for need in tools if not _is_installed(need)]
    needs_torch = len(tools) < len(needs)
    logs = []
    for isolated in [False] if needs_torch else [True] if missing else [False, True]:
        succeeded, log = installer.install(project, target, isolated)
        if succeeded:
            return
        logs.append(log)
    log, hint = logs[0], ""
    # A build that imports torch cannot be isolated, and `uv venv` does not even add setuptools.
    if missing and installer.add_tools(missing).succeeded:
        succeeded, log = installer.install(project, target, isolated=False)
        if succeeded:
            return
    elif missing:
        hint = f"\nThe build needs {', '.join(missing)}, which could not be fetched."
    raise InputError(f"{installer.name} install failed:\n{_excerpt(log)}{hint}")


def _excerpt(log: str) -> str:
    lines = log.strip().splitlines()
    errors = [line for line in lines[:-25] if "error:" in line][:10]
    return "\n".join([*errors, *lines[-25:]])
