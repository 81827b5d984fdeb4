"""Imports the user's files, and the classes that were sent in one."""

import importlib
import importlib.util
import inspect
import itertools
import os
import pickle
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ...suite.annotations import file_of_module
from ...suite.benchmark import Benchmark
from ...suite.registry import registered
from ...suite.sources import uses_operator_benchmark
from ..hygiene import seed_everything
from ..paths import is_environment

_OP_BENCH = "operator_benchmark"

_numbers = itertools.count()


def classes_in(source: str) -> list[type[Benchmark]]:
    """Those that the file defines, or brings in from files that it imports."""
    already = len(registered)
    if uses_operator_benchmark(Path(source)):
        _stand_in_for_operator_benchmark()
    module = import_file(Path(source))
    _require_own_siblings(module, Path(source))
    named = {id(value) for value in vars(module).values()}
    return [
        each
        for index, each in enumerate(registered)
        if index >= already or id(each) in named or each.__module__ == module.__name__
    ]


def received_class(file: Path) -> type[Benchmark]:
    """Reads what runner/classes.py wrote."""
    with file.open("rb") as stream:
        sys.path += [entry for entry in pickle.load(stream) if entry not in sys.path]
        sent: tuple[type[Benchmark], dict[str, object], str | None] = pickle.load(stream)
    benchmark, annotated, home = sent
    inspect.unwrap(benchmark.setup).__globals__.update(annotated)
    benchmark._opbench_file = home or str(file)  # type: ignore[attr-defined]
    return benchmark


def _stand_in_for_operator_benchmark() -> None:
    """Our module takes the name in this process, ahead of any original beside the files."""
    from ...compat import api

    sys.modules[_OP_BENCH] = api
    importlib.import_module("numpy")
    seed_everything()  # some files draw their configs at random


def _require_own_siblings(module: object, file: Path) -> None:
    """Two folders may each have a helpers.py, but a process can hold only one."""
    values = vars(module).values()
    names = {
        v.__name__ if isinstance(v, ModuleType) else getattr(v, "__module__", None) for v in values
    }
    for name in sys.modules.keys() & set(map(str, names)):
        sibling, found = file.with_name(f"{name}.py"), file_of_module(sys.modules[name])
        is_elsewhere = os.path.isfile(found) and not is_environment(found)
        if is_elsewhere and sibling.is_file() and sibling.read_bytes() != Path(found).read_bytes():
            raise ImportError(f"it got {found} in place of its own {name}.py; rename one of them")


def import_file(file: Path) -> Any:
    """The file sees its siblings as a script does, and belongs to its package if it has one."""
    parts, folder = [] if file.stem == "__init__" else [file.stem], file.parent
    while _is_package(folder):
        parts.insert(0, folder.name)
        folder = folder.parent
    # Appended, so that a benchmark in a file called torch.py or queue.py hides nothing.
    above = [file.parent.parent] if _OP_BENCH in sys.modules else []  # for `from pt import configs`
    for entry in map(str, (folder, file.parent, Path.cwd(), *above)):
        if entry not in sys.path:
            sys.path.append(entry)
    name = ".".join(parts)
    if parts and _leads_to(parts[0], file.relative_to(folder), folder) and "." not in file.stem:
        return importlib.import_module(name)

    spec = importlib.util.spec_from_file_location(f"_opbench_file_{next(_numbers)}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_package(folder: Path) -> bool:
    """operator_benchmark's own folder has an __init__.py, but its files import from inside it."""
    is_op_bench = folder.name == _OP_BENCH or (folder / f"{_OP_BENCH}.py").is_file()
    return (folder / "__init__.py").is_file() and folder.name.isidentifier() and not is_op_bench


def _leads_to(top_name: str, inner: Path, folder: Path) -> bool:
    """Whether the name finds this file, or an identical one in an installed or built package."""
    try:
        spec = importlib.util.find_spec(top_name)
        if not (spec and spec.origin):
            return False
        found = Path(spec.origin).resolve()
        if len(inner.parts) == 1:
            return found == folder / inner
        return (found.parent.parent / inner).read_bytes() == (folder / inner).read_bytes()
    except (ImportError, ValueError, OSError):
        return False
