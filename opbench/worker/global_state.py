"""Keeps one benchmark's settings of torch, its compiler and NumPy from reaching another's.

Each file starts from the defaults. What its import sets belongs to its own benchmarks, and what a
set-up or a first call sets belongs to that job.
"""

import builtins
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from importlib.machinery import ModuleSpec
from typing import Any, NamedTuple

from . import dynamo
from .import_hooks import Execute, ImportHook
from .paths import is_users

State = dict[str, object]

# cuBLAS's TF32 is left out, since it is another name for the precision of products.
_NATIVE_GETTER = re.compile(
    r"_get_((?:cublas|math_sdp)_allow_(?!tf32)\w+|\w+_(?:preferred_backend|priority_order))"
)


class _Setting(NamedTuple):
    library: str
    read: Callable[[Any], object]
    write: Callable[[Any, Any], object]


def _found(library: Any, path: str) -> Any:
    return reduce(getattr, path.split("."), library)


def _functions(getter: str, setter: str, *first: str) -> _Setting:
    return _Setting(
        "torch",
        lambda torch: _found(torch, getter)(*first),
        lambda torch, value: _found(torch, setter)(*first, value),
    )


def _attribute(path: str) -> _Setting:
    owner, _, name = path.rpartition(".")
    return _Setting(
        "torch",
        lambda torch: getattr(_found(torch, owner), name),
        lambda torch, value: setattr(_found(torch, owner), name, value),
    )


def _native(name: str) -> _Setting:
    """A getter may give several of its setter's arguments."""

    def write(torch: Any, value: Any) -> None:
        getattr(torch._C, f"_set_{name}")(*(value if isinstance(value, tuple) else [value]))

    return _Setting("torch", lambda torch: getattr(torch._C, f"_get_{name}")(), write)


def _declared_by(torch: Any) -> dict[str, _Setting]:
    """The flags that this release's backends declare, and those that only have accessors."""
    paths = ["backends.cuda.matmul.fp32_precision"]
    for module in [it for it in sys.modules if it.startswith("torch.backends")]:
        for name, member in vars(type(sys.modules[module])).items():
            if ending := {"ContextProp": name, "_FP32Precision": f"{name}.fp32_precision"}.get(
                type(member).__name__
            ):
                paths.append(f"{module.removeprefix('torch.')}.{ending}")
    # A precision overrides the older flags, and an operator's overrides its backend's.
    paths.sort(key=lambda path: (path.endswith("fp32_precision"), path.count(".")))
    native = filter(None, map(_NATIVE_GETTER.fullmatch, dir(torch._C)))
    return {it[1]: _native(it[1]) for it in native} | {path: _attribute(path) for path in paths}


def _compiler_settings(module: str, library: str) -> _Setting:
    return _Setting(
        library,
        lambda _: dynamo.changed_settings(module),
        lambda _, wanted: dynamo.change_settings(module, wanted),
    )


def _flushes_denormals(_: object) -> bool:
    return sys.float_info.min / 2 == 0


_SETTINGS = {
    "dtype": _functions("get_default_dtype", "set_default_dtype"),
    "device": _Setting(
        "torch",
        lambda torch: str(torch.get_default_device()),
        lambda torch, device: torch.set_default_device(None if device == "cpu" else device),
    ),
    "grad": _functions("is_grad_enabled", "set_grad_enabled"),
    "anomaly": _functions("is_anomaly_enabled", "set_anomaly_enabled"),
    "denormals": _Setting(
        "torch", _flushes_denormals, lambda torch, on: torch.set_flush_denormal(on)
    ),
    "deterministic": _functions("get_deterministic_debug_mode", "set_deterministic_debug_mode"),
    "matmul": _functions("get_float32_matmul_precision", "set_float32_matmul_precision"),
    **{
        f"autocast {fact} on {device}": _functions(getter, f"set_autocast_{fact}", device)
        for device in ("cpu", "cuda")
        for fact, getter in (("enabled", "is_autocast_enabled"), ("dtype", "get_autocast_dtype"))
    },
    **{
        name: _functions(f"backends.cuda.{name}_sdp_enabled", f"backends.cuda.enable_{name}_sdp")
        for name in ("flash", "mem_efficient", "math", "cudnn")
    },
    "fast path": _functions(
        "backends.mha.get_fastpath_enabled", "backends.mha.set_fastpath_enabled"
    ),
    "engine": _attribute("backends.quantized.engine"),
    **{name: _compiler_settings(name, library) for name, library in dynamo.CONFIGS.items()},
    "stance": _Setting(
        dynamo.DYNAMO, lambda _: dynamo.stance(), lambda _, it: dynamo.take_stance(it)
    ),
    "errors": _Setting("numpy", lambda np: np.geterr(), lambda np, ways: np.seterr(**ways)),
}
_WATCHED = {dynamo.KERNEL_CACHE, *(it.library for it in _SETTINGS.values())}


class GlobalState:
    """A State holds only the settings that differ from the defaults."""

    def __init__(self, on_import: Callable[[str], None]) -> None:
        self._defaults: State = {}
        self._current: State | None = {}
        self._set_by_file: dict[str, State] = {}
        self._on_import = on_import
        self._watcher = ImportHook(_WATCHED, self._import)
        sys.meta_path.insert(0, self._watcher)
        # In a caller's own process, the settings that it has now are the defaults.
        for library in _WATCHED & sys.modules.keys():
            self._learn_defaults(library)

    def close(self) -> None:
        self.force({})
        sys.meta_path.remove(self._watcher)

    def capture(self) -> State:
        now = _read(set(self._defaults))
        self._current = {
            name: value for name, value in now.items() if value != self._defaults[name]
        }
        return self._current

    def enter(self, state: State) -> None:
        """It trusts that no benchmark's code has run since the last capture, and so is quick."""
        if state != self._current:
            self.force(state)

    def force(self, state: State) -> None:
        for name, default in self._defaults.items():
            setting, wanted = _SETTINGS[name], state.get(name, default)
            if _read({name}).get(name) != wanted:
                with suppress(RuntimeError):  # A default, such as no engine, may be refused.
                    setting.write(sys.modules[setting.library], wanted)
        self._current = state

    def forget(self) -> None:
        """Says that a benchmark's code is about to run, and may set anything before it fails."""
        self._current = None

    @contextmanager
    def importing(self, source: str) -> Iterator[None]:
        """A module runs only at its first import, so what it set is set again at later ones."""
        real_import = builtins.__import__

        def watched(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            if not is_users(str((globals or {}).get("__file__"))):
                return real_import(name, globals, locals, fromlist, level)
            before = self.capture()
            module = real_import(name, globals, locals, fromlist, level)
            full = importlib.util.resolve_name("." * level + name, globals.get("__package__"))
            for each in (full, *(f"{full}.{part}" for part in fromlist or ())):
                if file := getattr(sys.modules.get(each), "__dict__", {}).get("__file__"):
                    self._remember_or_repeat(file, before)
            return module

        self.force({})
        self.forget()
        builtins.__import__ = watched
        try:
            yield
        finally:
            if builtins.__import__ is watched:
                builtins.__import__ = real_import
        self._remember_or_repeat(source, {})

    def _remember_or_repeat(self, file: str, before: State) -> None:
        now = self.capture()
        if file not in self._set_by_file:
            self._set_by_file[file] = {k: v for k, v in now.items() if before.get(k) != v}
        elif self._set_by_file[file]:
            self.force(now | self._set_by_file[file])

    def _import(self, spec: ModuleSpec, execute: Execute) -> None:
        """The defaults are read at once, before anyone can change them."""
        execute()
        self._learn_defaults(spec.name)

    def _learn_defaults(self, library: str) -> None:
        if library == "torch":
            _SETTINGS.update(_declared_by(sys.modules[library]))
        self._defaults |= _read({name for name, it in _SETTINGS.items() if it.library == library})
        self._on_import(library)


def _read(names: set[str]) -> State:
    found = {}
    for name, setting in _SETTINGS.items():
        if name in names:
            with suppress(AttributeError, RuntimeError, TypeError):  # This torch may lack it.
                found[name] = setting.read(sys.modules[setting.library])
    return found
