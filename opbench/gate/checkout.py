"""Writes a commit's files to the cache, touching nothing in the user's repository."""

import tempfile
import zlib
from pathlib import Path

from ..errors import InputError
from ..git import ask_git, commit_of
from .cache import cached

_SUBMODULE_MODE = "160000"


def checkout(repository: Path, commit: str) -> Path:
    present = zlib.crc32(repr(_submodules(repository, commit)).encode())
    return cached(
        "trees", f"{commit}-{present:08x}", lambda folder: _export(repository, commit, folder)
    )


def _export(repository: Path, commit: str, folder: Path) -> None:
    # `git archive` would leave out whatever is marked export-ignore, which often is benchmarks.
    with tempfile.TemporaryDirectory() as scratch:
        for step in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={folder}/"]):
            options = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]
            if ask_git(repository, *options, *step, index=Path(scratch, "index")) is None:
                raise InputError(f"git cannot check out {commit[:12]} of {repository}")
    for name, pinned in _submodules(repository, commit).items():
        if not commit_of(repository / name, pinned):
            raise InputError(f"the submodule {name} lacks commit {pinned[:12]}; fetch it there")
        _export(repository / name, pinned, folder / name)


def _submodules(repository: Path, commit: str) -> dict[str, str]:
    """Commits by path. Those that the working tree does without are left out."""
    lines = (ask_git(repository, "ls-tree", "-r", "-z", commit) or "").split("\0")
    links = (line.split("\t", 1) for line in lines if line.startswith(_SUBMODULE_MODE))
    return {
        name: entry.split()[2] for entry, name in links if (repository / name / ".git").exists()
    }
