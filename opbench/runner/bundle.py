"""Packs a user's benchmark files for other machines, and points a request at the copies."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..report.model import StoredRequest
from ..suite.recorded import VALUES_SUFFIX
from ..suite.sources import files_under, find_suites

_MOST_MIB = 64
_CODE = (".py", ".yaml", ".yml")
_LARGEST_DATA_FILE = 8 * 2**20


class Bundle(NamedTuple):
    files: dict[str, bytes]  # by their paths, under the folder that they have in common
    cwd: str
    request: StoredRequest  # with paths under that folder too


def pack(request: StoredRequest, imported: list[str]) -> Bundle:
    """The benchmarks' folders, the configs, and the user's modules that they import."""
    paths = [Path(path) for path in request["paths"]]
    configs = [Path(path) for path in request["options"].get("config", [])]
    folders = {path if path.is_dir() else path.parent for path in paths}
    files = {
        *configs,
        *map(Path, imported),
        *(part for file in find_suites(paths) for part in (file, file.with_suffix(VALUES_SUFFIX))),
        *(file for each in folders for file in _files_in(each)),
    }
    files |= {init for file in files for init in _package_markers(file)}
    if (size := sum(file.stat().st_size for file in files)) > _MOST_MIB * 2**20:
        raise InputError(
            f"the benchmarks' folders hold {size / 2**20:,.0f} MiB, and at most {_MOST_MIB} are "
            "sent to a cluster; give the benchmarks a folder of their own, or give each machine "
            "a copy and a --shard I/N"
        )
    root = os.path.commonpath([Path.cwd().resolve(), *folders, *(file.parent for file in files)])

    def inner(path: Path) -> str:
        return os.path.relpath(path, root)

    options = request["options"] | ({"config": list(map(inner, configs))} if configs else {})
    return Bundle(
        {inner(file): file.read_bytes() for file in files},
        inner(Path.cwd().resolve()),
        {"paths": list(map(inner, paths)), "options": options},
    )


def _files_in(folder: Path) -> Iterator[Path]:
    """Code, configs and small data. Hidden files, where secrets live, stay at home."""
    for file in files_under(folder):
        is_wanted = file.is_file() and not file.name.startswith(".") and os.access(file, os.R_OK)
        is_result = "results" in file.relative_to(folder).parts[:-1] and file.suffix not in _CODE
        if (
            is_wanted
            and not is_result
            and (file.suffix in _CODE or file.stat().st_size <= _LARGEST_DATA_FILE)
        ):
            yield file


def _package_markers(file: Path) -> Iterator[Path]:
    for folder in file.parents:
        if not (folder / "__init__.py").is_file():
            return
        yield folder / "__init__.py"
