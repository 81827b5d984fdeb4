"""Asks git about a repository, without changing it."""

import os
import subprocess
from pathlib import Path

from typing_extensions import TypedDict


class GitState(TypedDict, total=False):
    commit: str | None
    dirty: bool | None


def without_git_variables() -> dict[str, str]:
    """The environment, less what git sets for hooks and would redirect us to its repository."""
    local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
    return {name: value for name, value in os.environ.items() if name not in local}


def ask_git(folder: Path, *arguments: str, index: Path | None = None) -> str | None:
    """What git printed, or None if it failed or is not installed."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    environment = without_git_variables() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            command, capture_output=True, stdin=subprocess.DEVNULL, env=environment
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def commit_of(folder: Path, ref: str = "HEAD") -> str | None:
    return ask_git(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"
    )


def top_level(folder: Path) -> Path | None:
    found = ask_git(folder, "rev-parse", "--show-toplevel")
    return Path(found).resolve() if found else None


def git_state(folder: Path, untracked: bool = True) -> GitState | None:
    if not (commit := commit_of(folder)):
        return None
    listing = f"--untracked-files={'all' if untracked else 'no'}"
    changes = (ask_git(folder, "status", "--porcelain", listing) or "").splitlines()
    # Earlier reports and bytecode are by-products of measuring, not changes to what is measured.
    dirty = any(not (line[:2] == "??" and line.endswith((".json", ".pyc"))) for line in changes)
    return {"commit": commit, "dirty": dirty}
