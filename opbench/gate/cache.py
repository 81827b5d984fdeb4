"""Checkouts and builds, kept outside the user's tree. The folder can be deleted at any time."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..janitor import scratch_folder

_MANIFEST = ".opbench-manifest.json"
_ENTRIES_KEPT = 16
_IN_USE_SECONDS = 24 * 3600


def cache_folder() -> Path:
    if chosen := os.environ.get("OPBENCH_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opbench").resolve()


def cached(kind: str, key: str, make: Callable[[Path], None]) -> Path:
    """The entry for `key`. It appears whole or not at all, so gates can run side by side."""
    entry = cache_folder() / f"opbench-{kind}" / key
    try:
        if not _is_intact(entry):
            entry.parent.mkdir(parents=True, exist_ok=True)
            _prune(entry.parent)
            with scratch_folder("making-", entry.parent) as scratch:
                made = Path(scratch, "entry")
                made.mkdir()
                make(made)
                files = (file for file in made.rglob("*") if _is_listed(file))
                listing = {str(file.relative_to(made)): _checksum(file) for file in files}
                (made / _MANIFEST).write_text(json.dumps(listing))
                if not _is_intact(entry):  # Otherwise another gate was quicker.
                    with suppress(FileNotFoundError):
                        entry.rename(Path(scratch, "damaged"))
                    with suppress(OSError):
                        made.rename(entry)
        os.utime(entry)
    except OSError as error:
        raise InputError(f"cannot prepare {entry} (OPBENCH_CACHE moves it): {error}") from None
    return entry


def _is_intact(entry: Path) -> bool:
    """Files that were added do not count, since benchmarks may write beside themselves."""
    try:
        listing = json.loads((entry / _MANIFEST).read_bytes())
        return all(_checksum(entry / name) == checksum for name, checksum in listing.items())
    except (OSError, ValueError, AttributeError):
        return False


def _is_listed(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _checksum(file: Path) -> str:
    if file.is_symlink():
        return os.readlink(file)
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()


def _prune(folder: Path) -> None:
    with suppress(FileNotFoundError):
        used = sorted(((entry.stat().st_mtime, entry) for entry in folder.iterdir()), reverse=True)
        for when, entry in used[_ENTRIES_KEPT:]:
            if time.time() - when > _IN_USE_SECONDS:
                shutil.rmtree(
                    entry.rename(entry.with_name(f"old-{entry.name}")), ignore_errors=True
                )
