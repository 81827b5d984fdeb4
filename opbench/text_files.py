"""Reading text as editors and shells save it."""

import json
from pathlib import Path

from .errors import InputError


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return decode(data, path)


def refuse_lfs_pointer(opening: bytes, path: Path) -> None:
    if opening.startswith(b"version https://git-lfs."):
        raise InputError(f"{path} is only a Git LFS pointer; run `git lfs pull` to get the file")


def decode(data: bytes, path: Path, errors: str = "strict") -> str:
    """JSON and YAML allow the same encodings: UTF-8, UTF-16 and UTF-32, with or without a mark."""
    refuse_lfs_pointer(data, path)
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 or UTF-16 text; save it as UTF-8") from None
