"""Finds an operator by its name, if it is one that a suite may run."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch

from ..suite.benchmark import Skip
from ..suite.recorded import TORCHS_NAMESPACES
from ..worker.sources.files import import_file

# These are taken before any of the user's files is imported. Torch registers a few more later.
_TORCHS_OWN = {name.partition("::")[0] for name in torch._C._dispatch_get_all_op_names()}
_TORCHS_LATER = re.compile("_?(c10d|symm_mem|debugprims|debug_mode|dtensor|inductor|fsdp)")

_REACHES_OUT = re.compile("(^|_)(files?|print|send|recv|download|upload)(_|$)")
# An operator that takes a text is refused if this is in its name, or in the argument's.
_USES_A_PLACE = re.compile("save|load|read|write|open|file|path|dir$|folder|url|uri|host|address")

_import_once = cache(import_file)


def is_custom(name: str) -> bool:
    namespace = name.partition(".")[0]
    return namespace not in _TORCHS_OWN and not _TORCHS_LATER.match(namespace)


def find_operator(name: str, trusted_files: Sequence[str] = ()) -> Any:
    """A suite names no code. Custom operators come from files that the user gave beside it."""
    namespace, function, overload = name.split(".")
    if _REACHES_OUT.search(function) or not (namespace in TORCHS_NAMESPACES or is_custom(name)):
        raise Skip(_refusal(name))
    if is_custom(name):
        for file in trusted_files:
            try:
                if not _exists(name):
                    _import_once(Path(file))
            except ModuleNotFoundError as error:
                raise Skip(f"{name} is a custom operator, and it needs {error.name}") from None
        if not (trusted_files and _exists(name)):
            raise Skip(
                f"{name} is a custom operator; to replay it, give the Python file that "
                "registers it after the suite"
            )
    if not _exists(name):
        raise Skip(f"torch {torch.__version__} has no {name}")
    operator = getattr(getattr(getattr(torch.ops, namespace), function), overload)
    texts = [it.name for it in operator._schema.arguments if "str" in str(it.type)]
    if texts and any(map(_USES_A_PLACE.search, [function, *texts])):
        raise Skip(_refusal(name))
    return operator


def _exists(name: str) -> bool:
    """Only the dispatcher is asked. `torch.ops` also has TorchScript's built-ins, such as save."""
    return bool(torch._C._dispatch_has_kernel(name.replace(".", "::", 1).removesuffix(".default")))


def _refusal(name: str) -> str:
    return f"{name} is never replayed, since it may touch files, the network or other processes"
