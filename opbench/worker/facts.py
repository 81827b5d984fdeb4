"""What really ran: the inputs, the code path and where the code came from."""

import functools
import json
import math
import os
import platform
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlparse

from ..suite.benchmark import Benchmark
from .paths import is_environment, is_within

_MOST_INPUTS = 32


def inputs_of(instance: Benchmark) -> dict[str, dict[str, Any]]:
    """The arrays and tensors that `setup` left on the instance. Strides count elements."""
    return {name: _describe_array(each) for name, each in islice(arrays_of(instance), _MOST_INPUTS)}


def input_bytes(instance: Benchmark) -> int:
    described = ((_describe_array(each), each.itemsize) for _, each in arrays_of(instance))
    return int(sum(math.prod(facts["shape"]) * width for facts, width in described))


def take_kernel_trace() -> dict[str, str]:
    native = sys.modules.get("opbench.kernels._native")
    return dict(native.take_trace()) if native else {}


def what_ran(variant: str, call: Any, output: Any) -> dict[str, str]:
    """To be asked inside the variant's context, just after a call."""
    while isinstance(call, functools.partial):
        call = call.func
    named = call if isinstance(getattr(call, "__qualname__", None), str) else type(call)
    ran = {
        "callable": f"{getattr(named, '__module__', None) or ''}.{named.__qualname__}".lstrip(".")
    }
    torch = sys.modules.get("torch")
    if torch and (variant.startswith("torch") or getattr(output, "is_quantized", None) is True):
        ran["engine"] = torch.backends.quantized.engine
    return ran | take_kernel_trace()


def versions() -> dict[str, str]:
    loaded = (name for name in ("torch", "numpy", "onnxruntime") if name in sys.modules)
    found: dict[str, str] = {
        name: str(getattr(sys.modules[name], "__version__", "")) for name in loaded
    }
    return {"python": platform.python_version(), **found}


def imported_from(side: dict[str, Any]) -> dict[str, str]:
    """The files of torch, the kernels, and the top-level modules that the side supplied."""
    watched = ("torch", "opbench.benchmarks", "opbench.kernels", "opbench.kernels._native")
    own = [side["root"], *side["import_dirs"]] if side["root"] else []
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


def leaked_module(side: dict[str, Any]) -> str | None:
    """A module that came from the other side's tree, which would make a gate compare nothing."""
    own = [side["root"], *side["import_dirs"]]
    for name, file in _module_files() if side["foreign"] else ():
        if _is_project_code(name, file, side["foreign"]) and not _is_project_code(name, file, own):
            return f"{name} was imported from {file}, which is not part of this side"
        if side["import_dirs"] and file in _installed_copies((side["root"], *side["foreign"])):
            return (
                f"{name} was imported from {file}, an installed copy of this project; "
                "run the gate from the project's own folder, so that each side is built"
            )
    return None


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


_real_path = functools.cache(os.path.realpath)


def arrays_of(instance: Benchmark, most: int | None = _MOST_INPUTS) -> Iterator[tuple[str, Any]]:
    """`most` limits how far it looks into each container."""
    for attribute, value in vars(instance).items():
        yield from _arrays_in(attribute, value, most)


def _arrays_in(
    name: str, value: Any, most: int | None, depth: int = 0
) -> Iterator[tuple[str, Any]]:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if (torch and isinstance(value, torch.Tensor)) or (numpy and isinstance(value, numpy.ndarray)):
        yield name, value
    elif depth < 2:
        if torch and isinstance(value, torch.nn.Module):
            value = dict(value.named_parameters())
        if isinstance(value, list | tuple):
            names = getattr(value, "_fields", range(most or len(value)))
            value = dict(zip(names, value, strict=False))
        for key in list(value)[:most] if isinstance(value, dict) else ():
            yield from _arrays_in(f"{name}[{key}]", value[key], most, depth + 1)


def _describe_array(array: Any) -> dict[str, Any]:
    if hasattr(array, "strides"):
        shape, strides = array.shape, [step // max(array.itemsize, 1) for step in array.strides]
    elif array.is_nested or str(array.layout) != "torch.strided":
        shape, strides = [] if array.is_nested else array.shape, []
    else:
        shape, strides = array.shape, array.stride()
    return {"dtype": str(array.dtype), "shape": list(shape), "strides": list(strides)}
