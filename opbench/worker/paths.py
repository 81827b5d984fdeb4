"""Questions about where a file lies."""

import os
import sys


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
