"""A fork server: a process that imports torch once, and from which a gate's workers are forked.

It runs none of the user's code. A fork sees no trace of torch until it imports it, so it behaves
as a fresh interpreter would, and it asks to be replaced where that would not hold.
"""

import gc
import importlib
import importlib.util
import json
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType

from ..processes import die_with
from .import_hooks import Execute, ImportHook
from .protocol import FORK_MESSAGE_BYTES, ForkOrder, Restart, Startup
from .provenance import import_modules

_LIBRARY = "torch"


class Preloaded:
    """The packages that a fork has in memory, and hands over as they are imported."""

    def __init__(self) -> None:
        self.restart: Callable[[Restart], None] | None = None  # None once that would lose work.
        self.is_spoiled = False  # The import failed half way.
        self._packages: dict[str, dict[str, ModuleType]] = {}
        self._origins = {_LIBRARY: _origin_of(_LIBRARY)}
        self._variables: dict[str, str] = {}

    def load(self, parts: list[str]) -> None:
        """`parts` are modules of the library that it imports only once they are used."""
        before = set(sys.modules)
        try:
            gc.disable()
            importlib.import_module(_LIBRARY)
        except Exception:
            self.is_spoiled = True
            return
        import_modules(parts)
        gc.unfreeze()
        gc.collect()
        for name in [name for name in sys.modules if name not in before]:
            spec = getattr(sys.modules.get(top := name.partition(".")[0]), "__spec__", None)
            is_installed = spec and spec.has_location and top not in sys.stdlib_module_names
            if spec and is_installed and (top in self._packages or top not in before):
                self._origins[top] = spec.origin
                self._packages.setdefault(top, {})[name] = sys.modules[name]

    def hide(self) -> None:
        for name in (name for modules in self._packages.values() for name in modules):
            del sys.modules[name]
        self._variables = _variables()
        sys.meta_path.insert(0, ImportHook(self._origins, self._import))

    def _import(self, spec: ModuleSpec, execute: Execute) -> None:
        """Libraries read their variables as they are imported, and a side may have its own copy."""
        name = spec.name
        is_same = spec.origin == self._origins[name]
        if self.restart:
            needed = self._origins if name == _LIBRARY else {}
            is_alike = is_same and self._variables == _variables()
            is_alike &= all(_origin_of(it) == self._origins[it] for it in needed if it != name)
            if self._packages and not is_alike:
                self.restart("fresh")
            if not self._packages and is_alike:
                self.restart("preloaded")
        if not (is_same and name in self._packages):
            return execute()
        sys.modules.update(self._packages[name])
        for other in self._packages if name == _LIBRARY else ():
            importlib.import_module(other)


def serve_forks(config: Startup) -> tuple[Startup, Preloaded]:
    """Returns only in a fork, which is then a worker with this configuration."""
    die_with(config["parent"])
    preloaded, channel = Preloaded(), socket.socket(fileno=config["requests"])
    while True:
        message, descriptors, *_ = socket.recv_fds(channel, FORK_MESSAGE_BYTES, 3)
        if not message:
            break
        if not descriptors:
            preloaded.load(json.loads(message))
        elif preloaded.is_spoiled:
            channel.send(b"refused")
        elif pid := os.fork():
            os.setpgid(pid, pid)
            channel.send(str(pid).encode())
            for descriptor in descriptors:
                os.close(descriptor)
        else:
            channel.close()
            own = _become_worker(json.loads(message), *descriptors)
            preloaded.hide()
            return own, preloaded
    # Until now, the controller could read each fork's exit code.
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    os._exit(0)


def _become_worker(order: ForkOrder, requests: int, replies: int, prints: int) -> Startup:
    for stream in (sys.stdout, sys.stderr):
        os.dup2(prints, stream.fileno())
    os.close(prints)
    os.chdir(order["cwd"])
    os.environ.update(order["variables"])
    return {**order["config"], "requests": requests, "replies": replies}


def _origin_of(name: str) -> str | None:
    with suppress(ValueError):  # Something else has put a module of that name in place.
        return spec.origin if (spec := importlib.util.find_spec(name)) else None
    return None


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
