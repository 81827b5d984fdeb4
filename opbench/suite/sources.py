"""Finds the benchmark files under the paths a user gave."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from .catalogue import Source
from .recorded import CALLS_FILE, VALUES_SUFFIX
from .recorded.paths import file_in, model_in

SENT_CLASS = ".opbench-class"  # Such a file holds a class that was given to `opbench.run`.
STATEMENTS = ".opbench-statements"  # Such a file holds those of `opbench timeit`, as JSON.

_KINDS: dict[str, Any] = {".py": "file", SENT_CLASS: "class", STATEMENTS: "statements"}
_PYTEST_BENCHMARK = re.compile(rb"def test\w*\([^)]*\bbenchmark\b|\bmark\.(codspeed_)?benchmark\b")
_IMPORTS_OPERATOR_BENCHMARK = re.compile(rb"(?:import|from|,)[ \t]+operator_benchmark\b")
_BUILD_OUTPUT = {"build", "dist"}
_NOT_SOURCE = {*_BUILD_OUTPUT, "__pycache__", "node_modules", "site-packages"}


def pytest_source(paths: Sequence[Path], keyword: str | None, words: str | None) -> Source:
    for path in paths:
        if not path.exists():
            hint = "; to choose tests, use -k or --test-name" if "::" in str(path) else ""
            raise InputError(f"{path}: no such file or folder{hint}")
    try:
        arguments = (*shlex.split(words or ""), *([f"-k={keyword}"] if keyword else []))
    except ValueError as error:
        raise InputError(f"--pytest-args: {error}") from None
    return Source("pytest", arguments=arguments, paths=tuple(str(it.resolve()) for it in paths))


def holds_pytest_benchmarks(paths: Sequence[Path]) -> bool:
    files = (file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    readable = (file for file in files if file.suffix == ".py" and os.access(file, os.R_OK))
    return any(_PYTEST_BENCHMARK.search(file.read_bytes()) for file in readable)


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """What a worker must import: files, or the bundled package if there are no paths."""
    if not paths:
        return [Source("bundled")]
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += filter(_may_register, files_under(path))
        elif model_in(path) or (path.suffix == ".json" and path.exists()):
            continue
        elif not path.exists():
            hint = "" if path.suffix or len(path.parts) > 1 else "; for a name, use --operators"
            raise InputError(f"{path}: no such file or folder{hint}")
        elif path.suffix not in _KINDS:
            hint = "; for a config, use --config" if path.suffix in (".yaml", ".yml") else ""
            raise InputError(f"{path}: not a Python file or a folder{hint}")
        else:
            files.append(path)
    return list(dict.fromkeys(Source(_KINDS[file.suffix], str(file.resolve())) for file in files))


def find_suites(paths: Sequence[Path]) -> list[Path]:
    """The JSON file of each recorded suite."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += (file for file in files_under(path) if file.name == CALLS_FILE)
        elif path.suffix == ".json":
            files.append(path)
    return list(dict.fromkeys(file.parent.resolve() / file.name for file in files))


def files_under(folder: Path, hidden: list[Path] | None = None) -> Iterator[Path]:
    """The order is fixed. Hidden folders, environments and build output are left out.

    A recorded suite may be someone else's, so in and below its folder only suites' files count.
    `hidden` takes the others, and the files that lie directly in a folder for build output.
    """
    suite_files = {CALLS_FILE, Path(CALLS_FILE).with_suffix(VALUES_SUFFIX).name}
    in_suites: set[Path] = set()
    hidden = [] if hidden is None else hidden
    for top, folders, names in os.walk(folder):
        parent = Path(top)
        if parent.parent in in_suites or not suite_files.isdisjoint(names):
            in_suites.add(parent)
            hidden += (parent / name for name in sorted(set(names) - suite_files))
            names = list(suite_files.intersection(names))
        for name in sorted(_BUILD_OUTPUT.intersection(folders)):
            hidden += sorted((parent / name).glob("*.py"))
        folders[:] = sorted(name for name in folders if _may_hold_sources(parent / name))
        yield from (parent / name for name in sorted(names))


def hidden_sources(paths: Sequence[Path]) -> list[Path]:
    """The files under these folders that look like benchmarks, and are not imported."""
    hidden: list[Path] = []
    for path in filter(Path.is_dir, paths):
        list(files_under(path, hidden))
    named = {file_in(path).resolve() for path in paths}
    return [file for file in hidden if _may_register(file) and file.resolve() not in named]


def uses_operator_benchmark(file: Path) -> bool:
    return bool(_IMPORTS_OPERATOR_BENCHMARK.search(file.read_bytes()))


def _may_hold_sources(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return not (is_environment or folder.name.startswith(".") or folder.name in _NOT_SOURCE)


def _may_register(file: Path) -> bool:
    """Importing runs a file, so scripts and helpers that register nothing are left alone."""
    if file.suffix != ".py" or file.name.startswith("."):
        return False
    try:
        return b"opbench" in file.read_bytes() or uses_operator_benchmark(file)
    except OSError:
        return True  # importing it reports the cause
