"""Makes two specs ready to measure: checked out, built, and kept from importing each other."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..git import GitState, git_state
from ..measure.codebase import CONTROLLER, Codebase
from ..measure.listener import Listener
from ..suite.recorded import CALLS_FILE
from ..suite.recorded.paths import file_in
from ..suite.selection import Selection
from .bisecting import blamed_on_head
from .build import build, find_project
from .checkout import checkout
from .specs import Spec, working_tree


@dataclass(frozen=True)
class Side:
    label: str
    codebase: Codebase
    selection: Selection | None  # It has this side's own paths, and is None if none exists here.
    borrows_config: bool
    git: GitState | None


def prepare_sides(
    specs: list[Spec], selection: Selection, no_build: bool, listener: Listener
) -> list[Side]:
    tree = working_tree()
    places = [_place(spec, tree) for spec in specs]
    trees = {root for root, _ in places} | {tree for spec in specs if spec.kind == "git"}
    paths, configs = (
        [_in_each_side(path, places, trees) for path in given]
        for given in (selection.paths, selection.config)
    )
    sides = []
    for index, (spec, (root, cwd)) in enumerate(zip(specs, places, strict=True)):
        for path, found in zip(selection.paths + selection.config, paths + configs, strict=True):
            if not _exists(found[index]):
                listener.warn(f"{spec.label} has no {path}")
        own_paths = tuple(found[index] for found in paths if _exists(found[index]))
        # A config that one side lacks is taken from the other, so both run the same cases.
        own_configs = tuple(
            found[index if found[index].exists() else 1 - index] for found in configs
        )
        with blamed_on_head(index == 1):
            codebase = _codebase(spec, root, cwd, no_build, listener)
        foreign = tuple(str(other) for other in trees - {root})
        sides.append(
            Side(
                spec.label,
                replace(codebase, foreign=foreign, variables=tuple(spec.variables.items())),
                replace(selection, paths=own_paths, config=own_configs)
                if own_paths or not paths
                else None,
                borrows_config=not all(found[index].exists() for found in configs),
                git={"commit": spec.target, "dirty": False}
                if spec.kind == "git"
                else git_state(root),
            )
        )
    return sides


def _place(spec: Spec, tree: Path) -> tuple[Path, Path]:
    """The side's root, and the folder in it that stands for the current one."""
    here = Path.cwd().resolve()
    if spec.kind == "dir":
        return Path(spec.target), Path(spec.target)
    if spec.kind != "git":
        return tree, here
    root = checkout(tree, spec.target)
    return root, root / here.relative_to(tree)


def _in_each_side(path: Path, places: list[tuple[Path, Path]], trees: set[Path]) -> list[Path]:
    """A path into a side's tree means each side's own copy. Any other is shared."""
    found = [Path(os.path.normpath(cwd / path)) for _, cwd in places]
    homes = [tree for tree in trees if path.is_absolute() and path.resolve().is_relative_to(tree)]
    if homes:
        inner = path.resolve().relative_to(max(homes, key=lambda home: len(home.parts)))
        found = [root / inner for root, _ in places]
    elif any(not each.is_relative_to(root) for each, (root, _) in zip(found, places, strict=True)):
        found = [path.resolve()] * len(places)
    if not (present := list(filter(_exists, found))):
        raise InputError(f"{file_in(path)}: no such file or folder on either side")
    # A recorded suite is data, so one that has not been committed serves both sides.
    is_suite = present[0].suffix == ".json" or (present[0] / CALLS_FILE).exists()
    return [each if _exists(each) or not is_suite else present[0] for each in found]


def _exists(path: Path) -> bool:
    return file_in(path).exists()


def _codebase(spec: Spec, root: Path, cwd: Path, no_build: bool, listener: Listener) -> Codebase:
    cwd = cwd if cwd.is_dir() else root
    if spec.kind == "python":  # what it has installed is the point, so nothing goes ahead of that
        return Codebase(spec.target, library=None, root=str(root), cwd=str(cwd))
    project = find_project(root, cwd)
    folders = [cwd, *([project / "src", project] if project else []), root / "src", root]
    if project and not no_build:
        commit = spec.target if spec.kind == "git" else None
        listener.working_on(spec.label, "building")
        try:
            built = build(root, project, commit, lambda: listener.note(f"building {spec.label}"))
        except InputError as error:
            raise InputError(f"cannot build {spec.label}: {error}") from None
        folders.insert(0, built)
    own_opbench = [each / "opbench" for each in folders if (each / "opbench/kernels").is_dir()]
    return Codebase(
        library=(str(own_opbench[0]),) if own_opbench else CONTROLLER,
        root=str(root),
        cwd=str(cwd),
        import_dirs=tuple(dict.fromkeys(str(folder) for folder in folders if folder.is_dir())),
    )
