"""Writes a commit's files to the cache, touching nothing in the user's repository."""

import tempfile
from pathlib import Path

from ..errors import InputError
from ..git import ask_git, commit_of
from .cache import cached

_SUBMODULE_MODE = "160000"


def checkout(repository: Path, commit: str) -> Path:
    return cached("trees", commit, lambda folder: _export(repository, commit, folder))


def _export(repository: Path, commit: str, folder: Path) -> None:
    # `git archive` would leave out whatever is marked export-ignore, which often is benchmarks.
    with tempfile.TemporaryDirectory() as scratch:
        for step in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={folder}/"]):
            options = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]
            if ask_git(repository, *options, *step, index=Path(scratch, "index")) is None:
                raise InputError(f"git cannot check out {commit[:12]} of {repository}")
    for line in (ask_git(repository, "ls-tree", "-r", "-z", commit) or "").split("\0"):
        if line.startswith(_SUBMODULE_MODE):
            entry, _, name = line.partition("\t")
            _export_submodule(repository / name, entry.split()[2], folder / name)


def _export_submodule(submodule: Path, commit: str, folder: Path) -> None:
    if not (submodule / ".git").exists():
        return  # the working tree does without it too
    if not commit_of(submodule, commit):
        raise InputError(f"the submodule {submodule} lacks commit {commit[:12]}; fetch it there")
    _export(submodule, commit, folder)
