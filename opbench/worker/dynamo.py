"""All that opbench reads of torch.compile's internals. Nothing here imports them."""

import copy
import functools
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from .clocks import time
from .paths import OWN_FOLDER, is_users, place_of, users_line
from .protocol import Compilation, GraphBreak, Place, Recompile

DYNAMO, KERNEL_CACHE = "torch._dynamo", "torch._inductor.codecache"
# Each module of settings, under the module whose import gives them their defaults.
CONFIGS = {
    "torch._dynamo.config": DYNAMO,
    **{
        f"torch.{it}.config": f"torch.{it}.config" for it in ("_inductor", "_functorch", "compiler")
    },
}

_RESUMED = re.compile(r"(?:torch_dynamo_resume_in_)+(.*?)(?:_at_\d+)+$")
_EXPLAINED = re.compile(r"([^\n]+)\n\s*Explanation: (.*?)(?:\n\s*(?:Hint|Developer)|\Z)", re.DOTALL)
_IN_A_GUARD = re.compile(r'# (\S+):(\d+) in (\S+)|File "(.+)", line (\d+), in (\S+)')
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_CLOSURE = re.compile(r"[\w.]+\.__closure__\[\d+\]\.cell_contents\.")

Frames = list[traceback.FrameSummary]


class Watcher:
    """Notes what Dynamo does since the last `forget`, once something else has imported it."""

    def __init__(self) -> None:
        self._patches = ExitStack()
        self._sees = {"graphs": False, "breaks": False, "recompiles": False}
        self.may_reset = False  # The compiled code of a caller's own process must stay.
        self.attempts = 0  # Frames that it has tried to compile, in all.
        self._start()

    def _start(self) -> None:
        self.call, self.seconds, self._graphs = 0, 0.0, 0
        self._breaks: dict[object, GraphBreak] = {}
        self._recompiles: list[Recompile] = []
        self._fallback: GraphBreak | None = None
        self._functions: set[str] = set()
        self._attempts_before, self._is_compiling = self.attempts, False

    @property
    def has_compiled(self) -> bool:
        return self.attempts > self._attempts_before

    @property
    def found_nothing(self) -> bool:
        return self._sees["graphs"] and not (self._graphs or self._breaks or self._fallback)

    def compilation(self) -> Compilation:
        sees, breaks = self._sees, list(self._breaks.values())
        return {
            "graphs": self._graphs if sees["graphs"] else None,
            "breaks": breaks if sees["breaks"] else None,
            "recompiles": list(self._recompiles) if sees["recompiles"] else None,
            "fell_back": self._fallback is not None if sees["graphs"] else None,
            "fallback": self._fallback,
            "functions": sorted(self._functions) or None,
            "calls": self.call + 1,
            "seconds": round(self.seconds, 4),
        }

    def forget(self) -> None:
        """Dynamo keeps its code, limits and dynamic shapes by function, which cases share."""
        if self.has_compiled and self.may_reset:
            sys.modules[DYNAMO].reset()
        self._start()

    def on_import(self, name: str) -> None:
        if name == DYNAMO:
            frames, tracer = (
                sys.modules.get(f"{name}.{it}") for it in ("convert_frame", "symbolic_convert")
            )
            owners = (getattr(tracer, "InstructionTranslatorBase", None), tracer)
            self._wrap(owners[0], "__init__", self._on_tracing)
            self._sees = {
                "graphs": self._wrap(frames, "_compile", self._compile),
                "breaks": any(self._wrap(it, "log_graph_break", self._on_break) for it in owners),
                "recompiles": self._wrap(
                    frames, "get_and_maybe_log_recompilation_reasons", self._on_recompile
                ),
            }
        elif (
            name == KERNEL_CACHE and self.may_reset and (own := os.getenv("OPBENCH_COMPILE_CACHE"))
        ):
            # Precompiled headers go to the user's default cache, whatever the variable says.
            headers = os.path.join(own, "headers")
            vars(sys.modules[name]).update(_HEADER_DIR=headers, _HEADER_LOCK_DIR=f"{headers}/locks")

    def close(self) -> None:
        self._patches.close()
        self._start()

    def _wrap(self, owner: object, name: str, around: Callable[..., Any]) -> bool:
        if original := getattr(owner, name, None):
            setattr(
                owner, name, functools.wraps(original)(lambda *a, **k: around(original, *a, **k))
            )
            self._patches.callback(setattr, owner, name, original)
        return bool(original)

    def _compile(self, original: Any, code: Any, *args: Any, **kwargs: Any) -> Any:
        if self._is_compiling:
            return original(code, *args, **kwargs)
        counts = sys.modules[f"{DYNAMO}.utils"].counters["stats"]
        graphs, started = counts["unique_graphs"], time.perf_counter()
        self.attempts, self._is_compiling = self.attempts + 1, True
        try:
            return original(code, *args, **kwargs)
        except Exception as error:
            self._on_giving_up(code, error)
            raise
        finally:
            self._graphs += counts["unique_graphs"] - graphs
            self.seconds += time.perf_counter() - started
            self._is_compiling = False

    def _on_giving_up(self, code: Any, error: Exception) -> None:
        """Unless `fullgraph` makes an error of it, the function now runs eagerly."""
        if stack := getattr(error, "real_stack", None):
            found = self._note_break(stack, str(error))
        else:
            found = self._break_at(
                [traceback.FrameSummary(code.co_filename, code.co_firstlineno, code.co_name)],
                str(error),
            )
            if self._recompiles and "limit" in found["reason"].lower():
                last = self._recompiles[-1]
                found |= {"file": last["file"], "line": last["line"], "code": last["code"]}
        if not (stack and "site-packages/torch/" in code.co_filename):
            self._fallback = self._fallback or found

    def _on_tracing(self, original: Any, *args: Any, **kwargs: Any) -> None:
        if (code := kwargs.get("f_code")) and is_users(code.co_filename):
            self._functions.add(_plain_name(code.co_name))
        original(*args, **kwargs)

    def _on_break(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(Exception):  # Watching must not change what is compiled.
            error = kwargs.get("exc")
            stack = getattr(error, "real_stack", None) or kwargs.get("user_stack")
            stack = stack or sys.modules["torch._guards"].TracingContext.extract_stack()
            self._note_break(stack, str(error or kwargs.get("reason", "unknown")))
        return original(*args, **kwargs)

    def _note_break(self, stack: Frames, message: str) -> GraphBreak:
        """Dynamo meets one break again in each function that leads to it."""
        found = self._break_at(stack, message)
        key = (stack[-1].filename, stack[-1].lineno, found["file"], found["line"], found["kind"])
        return self._breaks.setdefault(key, found)

    def _break_at(self, stack: Frames, message: str) -> GraphBreak:
        explained = _EXPLAINED.search(message)
        kind = explained[1].strip() if explained else message.strip().partition("\n")[0]
        reason = f"{kind.rstrip('.')}: {_first_sentence(explained[2])}" if explained else kind
        place, function = _blamed(stack)
        own = {"kind": _ADDRESS.sub("", kind)[:200], "reason": _ADDRESS.sub("", reason)[:300]}
        return {
            **place,
            "function": function,
            "kind": own["kind"],
            "reason": own["reason"],
            "call": self.call,
        }

    def _on_recompile(
        self, original: Any, entries: Any, frame: Any, *args: Any, **kwargs: Any
    ) -> Any:
        reasons = original(entries, frame, *args, **kwargs)
        with suppress(Exception):
            self._recompiles.append(
                _recompile(reasons[0] if reasons else "unknown", frame.f_code, self.call)
            )
        return reasons


watcher = Watcher()


def _recompile(reason: str, code: Any, call: int) -> Recompile:
    guard = re.sub(r"^\S+/\S+: ", "", reason).partition("\n")[0].partition("  # ")[0]
    named = ([part for part in it if part] for it in _IN_A_GUARD.findall(reason))
    stack = [
        traceback.FrameSummary(_whole_path(file), int(line), name) for file, line, name in named
    ]
    caller = users_line(sys._getframe())
    # A tensor that is given another shape or type is its caller's doing.
    is_callers = bool(caller and re.match(r"tensor '\w+'", guard))
    place, function = _blamed([] if is_callers else stack)
    own = place_of(*caller) if caller else None
    return {
        **place,
        "function": _plain_name(code.co_name) if is_callers else function,
        "guard": _ADDRESS.sub("", _CLOSURE.sub("", guard)).strip()[:300],
        "caller": None if own == place else own,
        "call": call,
    }


def _whole_path(file: str) -> str:
    """Torch cuts off what a path has in common with its own."""
    folders = (os.sep, os.getcwd(), *sys.path)
    paths = (
        os.path.join(it, file) for folder in folders for it in (folder, os.path.dirname(folder))
    )
    return next(filter(os.path.isfile, paths), file)


def _blamed(traced: Frames) -> tuple[Place, str]:
    """The innermost line of the user's: in the traced code, or else in what called it."""
    stack = [*traceback.StackSummary.extract(traceback.walk_stack(None), lookup_lines=False)][::-1]
    others = [it for it in traced if not it.filename.startswith(OWN_FOLDER)]
    frame = [
        *stack[-1:],
        *others[-1:],
        *(it for it in stack + list(traced) if is_users(it.filename)),
    ][-1]
    return place_of(frame.filename, frame.lineno or 0), _plain_name(frame.name)


def _plain_name(function: str) -> str:
    return _RESUMED.sub(r"\1", function)


def _first_sentence(text: str) -> str:
    return " ".join(text.split()).partition(". ")[0].rstrip(".")


def changed_settings(module: str) -> dict[str, object]:
    """Read from the entries, since a copy of the whole module takes milliseconds."""
    unset, changed = sys.modules["torch.utils._config_module"]._UNSET_SENTINEL, {}
    for name, entry in sys.modules[module]._config.items():
        value = entry.user_override
        value = value.get() if type(value).__name__ == "ContextVar" else value
        if value is not unset and value != entry.default:
            changed[name] = copy.copy(value) if type(value) in (list, set, dict) else value
    return changed


def change_settings(module: str, wanted: dict[str, object]) -> None:
    config = sys.modules[module]
    for name in changed_settings(module).keys() | wanted.keys():
        setattr(config, name, copy.copy(wanted.get(name, config._config[name].default)))


def stance() -> Any:
    return sys.modules[f"{DYNAMO}.eval_frame"]._stance


def take_stance(wanted: Any) -> None:
    sys.modules[f"{DYNAMO}.eval_frame"]._set_stance(wanted)


@contextmanager
def empty_caches() -> Iterator[None]:
    """Inductor's and Triton's, in memory and on disk."""
    utils = sys.modules.get("torch._inductor.utils")
    with (
        (getattr(utils, "fresh_cache", None) or utils.fresh_inductor_cache)()
        if utils
        else ExitStack()
    ):
        yield
