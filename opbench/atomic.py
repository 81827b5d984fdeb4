"""Files that are replaced whole or not at all, and never in place of one of the user's."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

# How each kind of file that opbench writes begins, in this release and in earlier ones.
_OWN_OPENING = re.compile(
    rb'\s*\Z|\{.*"format": ?"opbench-(?!suite)|\[\s*(\]|\{\s*"(test_name|benchmark)")'
    rb"|### (Pass|Regression|Failure|Cannot judge|No regression found|The gate could not run)\b"
    rb"|<!DOCTYPE html>.*img-src data: blob:.*<title>opbench",
    re.DOTALL,
)
_OPENING_BYTES = 4096

RESULTS = Path("results")


def make_results_folder() -> None:
    """In a repository, a new folder ignores itself. One that exists may be tracked, so it stays."""
    with suppress(OSError):  # Writing the results reports what is wrong.
        if any((folder / ".git").exists() for folder in RESULTS.absolute().parents):
            RESULTS.mkdir()
            (RESULTS / ".gitignore").write_text("# Made by opbench. Delete it to track these.\n*\n")


def require_own(path: Path) -> None:
    """For a name that opbench chooses in a folder of the user's, who may have chosen it too."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                if not _OWN_OPENING.match(stream.read(_OPENING_BYTES)):
                    raise InputError(
                        f"will not replace {path}, which holds no results of opbench's"
                    )


def results_target(path: Path) -> Path:
    """For JSON results at a path that the user gave. A slip must not cost a source file."""
    if path.suffix != ".json" or path.name.startswith("opbench-suite."):
        require_own(path)
    return writable_target(path)


def writable_target(path: Path) -> Path:
    """Where writing to `path` would go. Makes its folder if that alone is missing."""
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise InputError(f"cannot write {path}: it is {kind}")
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")
        with open(probe := _scratch_beside(target), "xb"):
            probe.unlink()
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from None
    return target


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    scratch = _scratch_beside(target)
    try:
        with open(scratch, "xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(writable_target(path)) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".opbench-{uuid.uuid4().hex[:12]}.tmp")
