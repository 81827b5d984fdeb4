"""Questions about where a file lies, and whose it is."""

import linecache
import os
import sys
from collections.abc import Mapping
from functools import cache
from types import FrameType

from .protocol import Place, Tally

Line = tuple[str, int]

SETUP_FILE, STATEMENT_FILE = "<setup>", "<statement>"
OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))


@cache
def is_users(file: str) -> bool:
    if not file.startswith("/"):
        return file in (SETUP_FILE, STATEMENT_FILE)
    return not (is_environment(file) or "-packages/" in file or is_within(file, OWN_FOLDER))


def users_line(frame: FrameType | None) -> Line | None:
    """The innermost line of the user's own on the stack."""
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno or 0) if frame else None


def place_of(file: str, line: int) -> Place:
    shown = file.rpartition("-packages/")[2]
    if shown.startswith("/"):
        is_inside = is_within(file, os.getcwd())
        shown = os.path.relpath(file) if is_inside else os.path.basename(file)
    return {"file": shown, "line": line, "code": linecache.getline(file, line).strip()}


def tally_of(amounts: Mapping[Line | None, int]) -> Tally:
    return [(place_of(*line), amount) for line, amount in amounts.items() if line and amount > 0]


def is_environment(path: str) -> bool:
    """Whether the path is among this interpreter's own libraries."""
    prefixes = (os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix))
    return any(is_within(path, os.path.join(prefix, "lib")) for prefix in prefixes)


def is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder


def moved_into(root: str, entry: str, foreign: list[str]) -> str:
    """Where a search-path entry that leads into a foreign tree should lead instead."""
    real = os.path.realpath(entry)
    if is_environment(real) or is_within(real, root):
        return entry
    for tree in foreign:
        if is_within(real, tree):
            return os.path.normpath(os.path.join(root, os.path.relpath(real, tree)))
    return entry
