"""Where a worker's code came from, and what chooses the kernels in it."""

import functools
import gc
import importlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urlparse

from .paths import is_environment, is_within
from .protocol import ALLOCATOR_DEFAULTS, THREAD_VARIABLES, Imports, Provenance

# Only these are recorded, since other variables may hold secrets.
_CHANGES_TIMES = re.compile(
    "(ATEN|ONEDNN|DNNL|MKL|OPENBLAS|FBGEMM|OMP|GOMP|KMP|MALLOC|TCMALLOC|MIMALLOC|TORCH_MKLDNN)_.*"
    "|PYTORCH_.*ALLOC_CONF|PYTORCH_NO_CUDA_MEMORY_CACHING|THP_MEM_ALLOC_ENABLE|LRU_CACHE_CAPACITY"
    "|PYTHONMALLOC|GLIBC_TUNABLES|LD_PRELOAD|NPY_.*CPU_FEATURES|NUMPY_MADVISE_HUGEPAGE|OPBENCH_ISA"
    "|CUDA_LAUNCH_BLOCKING|CUBLAS_WORKSPACE_CONFIG|.*TF32.*OVERRIDE"
)
# They are read before any benchmark is imported, so they do not depend on the selection.
_VARIABLES = {
    name: value
    for name, value in sorted(os.environ.items())
    if _CHANGES_TIMES.fullmatch(name) and name not in THREAD_VARIABLES
    if ALLOCATOR_DEFAULTS.get(name) != value
}


def provenance(imports: Imports) -> Provenance:
    return {
        "versions": _versions(),
        "imported_from": _imported_from(imports),
        "cpu_capability": _cpu_capability(),
        "variables": _VARIABLES,
        "leak": _leaked_module(imports),
    }


def _cpu_capability() -> str | None:
    cpu = sys.modules.get("torch.backends.cpu")
    return str(cpu.get_cpu_capability()) if cpu else None


def _versions() -> dict[str, str]:
    loaded = (name for name in ("torch", "numpy", "onnxruntime", "torchao") if name in sys.modules)
    found: dict[str, str] = {
        name: str(getattr(sys.modules[name], "__version__", "")) for name in loaded
    }
    return {"python": platform.python_version(), **found}


def _imported_from(imports: Imports) -> dict[str, str]:
    """The files of torch, the kernels, and the top-level modules that the side supplied."""
    watched = ("torch", "opbench.benchmarks", "opbench.kernels", "opbench.kernels._native")
    own = _own_trees(imports)
    return {
        name: file
        for name, file in _module_files()
        if name in watched
        or ("." not in name and _is_project_code(name, file, own) and not name.startswith("_opb"))
    }


def user_files() -> list[str]:
    """The imported Python files that are neither installed nor opbench's."""
    return [
        file
        for name, file in _module_files()
        if file.endswith(".py") and os.path.isfile(file) and _is_project_code(name, file, [os.sep])
        if not {"site-packages", "dist-packages"} & set(file.split(os.sep))
        if not name.startswith("operator_benchmark")
    ]


def _leaked_module(imports: Imports) -> str | None:
    """A module that came from the other side's tree, which would make a gate compare nothing."""
    own = _own_trees(imports)
    for name, file in _module_files() if imports["foreign"] else ():
        if _is_project_code(name, file, imports["foreign"]) and not _is_project_code(
            name, file, own
        ):
            return f"{name} was imported from {file}, which is not part of this side"
        if imports["import_dirs"] and file in _installed_copies((own[0], *imports["foreign"])):
            return (
                f"{name} was imported from {file}, an installed copy of this project; "
                "run the gate from the project's own folder, so that each side is built"
            )
    return None


def _own_trees(imports: Imports) -> list[str]:
    return [imports["root"], *imports["import_dirs"]] if imports["root"] else []


@functools.cache
def _installed_copies(trees: tuple[str, ...]) -> set[str]:
    """The files that `pip install FOLDER` put in the environment, for a folder in these trees."""
    import importlib.metadata  # slow to import, and only a gate needs it

    files: set[str] = set()
    for package in importlib.metadata.distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        is_copy = "dir_info" in origin and not origin["dir_info"].get("editable")
        folder = os.path.realpath(unquote(urlparse(origin.get("url", "")).path))
        if is_copy and package.name != "opbench" and any(is_within(folder, t) for t in trees):
            files |= {_real_path(str(file.locate())) for file in package.files or []}
    return {file for file in files if is_environment(file)}


def _is_project_code(name: str, file: str, trees: list[str]) -> bool:
    # The launcher has already decided where opbench's own modules come from.
    if name.partition(".")[0] in ("opbench", "__main__", "__mp_main__"):
        return False
    return any(file.startswith(tree) and is_within(file, tree) for tree in trees) and (
        not is_environment(file)
    )


def _module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and os.path.isabs(file):
            yield name, _real_path(file)


@functools.cache
def _real_path(path: str) -> str:
    """The thousands of modules lie in few folders, and each of those is resolved once."""
    folder, name = os.path.split(path)
    if name in ("", ".", "..") or os.path.islink(path):
        return os.path.realpath(path)
    return os.path.join(_real_path(folder), name)


def installed_modules() -> list[str]:
    """Those of torch and NumPy, which import much of themselves only when it is first used."""
    return [name for name in list(sys.modules) if name.partition(".")[0] in ("torch", "numpy")]


def import_modules(names: list[str]) -> None:
    gc.disable()
    for name in names:
        with suppress(Exception):
            importlib.import_module(name)
    gc.enable()
    gc.freeze()
