"""Checkouts and builds, kept outside the user's tree. The folder can be deleted at any time."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import InputError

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
        if not entry.is_dir():
            entry.parent.mkdir(parents=True, exist_ok=True)
            _prune(entry.parent)
            with tempfile.TemporaryDirectory(dir=entry.parent, prefix="making-") as scratch:
                made = Path(scratch, "entry")
                made.mkdir()
                make(made)
                with suppress(OSError):  # another gate was quicker
                    made.rename(entry)
        os.utime(entry)
    except OSError as error:
        raise InputError(f"cannot prepare {entry} (OPBENCH_CACHE moves it): {error}") from None
    return entry


def _prune(folder: Path) -> None:
    with suppress(FileNotFoundError):
        used = sorted(((entry.stat().st_mtime, entry) for entry in folder.iterdir()), reverse=True)
        for when, entry in used[_ENTRIES_KEPT:]:
            if time.time() - when > _IN_USE_SECONDS:
                shutil.rmtree(
                    entry.rename(entry.with_name(f"old-{entry.name}")), ignore_errors=True
                )
