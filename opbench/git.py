"""Asks git about a repository, without changing it."""

import os
import subprocess
from pathlib import Path


def ask_git(folder: Path, *arguments: str) -> str | None:
    """What git printed, or None if it failed or is not installed."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def commit_of(folder: Path, ref: str = "HEAD") -> str | None:
    return ask_git(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}"
    )


def git_state(folder: Path) -> dict[str, object] | None:
    if not (commit := commit_of(folder)):
        return None
    changes = (ask_git(folder, "status", "--porcelain", "--untracked-files=all") or "").splitlines()
    # Earlier reports and bytecode are by-products of measuring, not changes to what is measured.
    dirty = any(not (line[:2] == "??" and line.endswith((".json", ".pyc"))) for line in changes)
    return {"commit": commit, "dirty": dirty}
