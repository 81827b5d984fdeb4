"""What a SIDE argument names: a git ref, a folder or a Python interpreter."""

import os
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..errors import InputError, unknown
from ..git import ask_git, commit_of, top_level
from .variables import Variables, labelled

Kind = Literal["git", "dir", "python", "tree"]


@dataclass(frozen=True)
class Spec:
    kind: Kind
    target: str  # a commit, or the absolute path of a folder or an interpreter
    label: str
    variables: Variables = field(default_factory=dict)

    def given(self, variables: Variables) -> "Spec":
        return replace(self, label=labelled(self.label, variables), variables=variables)


def working_tree() -> Path:
    return top_level(Path.cwd()) or Path.cwd().resolve()


def parse_side(text: str | None, flag: str) -> Spec:
    """None is the working tree, uncommitted edits included."""
    if text is None:
        return Spec("tree", str(working_tree()), "working tree")
    readers = {"git": _as_ref, "dir": _as_folder, "python": _as_interpreter}
    prefix, colon, name = text.partition(":")
    if colon and prefix in readers:
        readers = {prefix: readers[prefix]}
    else:
        name = text
    if not name:
        raise InputError(f"{flag} is empty")
    found = {kind: spec for kind, read in readers.items() if (spec := read(name))}
    if len(readers) > 1 and not re.match(r"python|pypy", Path(name).name):
        found.pop("python", None)  # a branch called `test` is not /usr/bin/test
    if len(found) > 1:
        options = " or ".join(f"{kind}:{name}" for kind in found)
        raise InputError(f"{flag} {text} is ambiguous; write {options}")
    if not found:
        raise InputError(f"{flag} {text}: {_why_not(name, list(readers))}")
    (spec,) = found.values()
    if spec.kind == "dir" and Path(spec.target, "pyvenv.cfg").exists():
        raise InputError(f"{flag} {text} is an environment; write python:{name}/bin/python")
    return spec


def _as_ref(name: str) -> Spec | None:
    commit = commit_of(Path.cwd(), name)
    if not commit:
        return None
    return Spec(
        "git", commit, commit[:12] if commit.startswith(name) else f"{name} ({commit[:12]})"
    )


def _as_folder(name: str) -> Spec | None:
    folder = os.path.realpath(os.path.expanduser(name))
    return Spec("dir", folder, f"dir:{name}") if os.path.isdir(folder) else None


def _as_interpreter(name: str) -> Spec | None:
    found = shutil.which(os.path.expanduser(name))
    # Not resolved: following a virtual environment's link would leave the environment.
    return Spec("python", os.path.abspath(found), f"python:{name}") if found else None


def _why_not(name: str, kinds: list[str]) -> str:
    nouns = {"git": "git ref", "dir": "folder", "python": "Python interpreter"}
    message = "no such " + " or ".join(nouns[kind] for kind in kinds)
    if "git" not in kinds:
        return message
    refs = ask_git(Path.cwd(), "for-each-ref", "--format=%(refname:short)")
    if refs is None:
        return f"{message}; this is not a git repository"
    if ask_git(Path.cwd(), "rev-parse", "--is-shallow-repository") == "true":
        return f"{message}; this clone is shallow, so `git fetch --unshallow` may help"
    return f"{message} ({unknown('ref', name, ['HEAD', *refs.split()])})"
