"""Which of the user's lines allocated the memory that a case holds, keeps and needs at its peak."""

import gc
import importlib
import sys
import tracemalloc
from collections import Counter
from contextlib import ExitStack
from types import FrameType
from typing import Any

from ...suite.benchmark import Timed
from .. import arrays
from ..calling import call_repeatedly
from ..clocks import time
from ..footprint import FEW_CALLS
from ..paths import OWN_FOLDER, Line, is_users, place_of, tally_of, users_line
from ..protocol import MemoryLines

_FRAMES = 16  # tracemalloc notes this many for each block, which is most of its cost.
_CALLS_FOR_GROWTH, _SECONDS_FOR_GROWTH, _LEAST_KEPT = 16, 2, 32 * 1024

Amounts = Counter[Line | None]


class Owners:
    """Watches from now on: torch's operators for tensors, and tracemalloc for all else."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._storages: dict[Line | None, dict[Any, int]] = {}
        self._known: set[Any] = set()
        self._ran: dict[Line, None] = {}
        self._most, self._in_python = Amounts(), Amounts()
        self._last: tuple[Line | None, int] = None, 0
        if "torch" in sys.modules:
            self._stack.enter_context(_watching_operators(self._note_tensors))
        tracemalloc.start(_FRAMES)
        self._stack.callback(tracemalloc.stop)
        self._stack.callback(sys.settrace, sys.gettrace())
        sys.settrace(lambda frame, *_: self._step if is_users(frame.f_code.co_filename) else None)

    def close(self) -> None:
        self._stack.close()

    def lines_of(self, timed: Timed) -> MemoryLines:
        call_repeatedly(timed, FEW_CALLS)
        held = self._alive()
        kept, deadline = Amounts(), time.monotonic() + _SECONDS_FOR_GROWTH
        # A leak may strike only now and then.
        while max(kept.values(), default=0) < _LEAST_KEPT and time.monotonic() < deadline:
            call_repeatedly(timed, _CALLS_FOR_GROWTH)
            kept = self._alive() - held
        self._storages, self._most, self._in_python = {}, Amounts(), Amounts()
        call_repeatedly(timed, 1)
        found = {"held_memory": held, "memory_growth": kept, "peak_memory": self._most}
        return {
            "bytes": {metric: tally_of(amounts) for metric, amounts in found.items()},
            "ran": [place_of(*line) for line in self._ran],
        }

    def _alive(self) -> Amounts:
        gc.collect()
        amounts = Amounts({line: self._in_tensors(line) for line in self._storages})
        for each in tracemalloc.take_snapshot().statistics("traceback"):
            lines = [(it.filename, it.lineno) for it in reversed(each.traceback)]
            if not lines[0][0].startswith((OWN_FOLDER, "<frozen importlib")):
                amounts[next((it for it in lines if is_users(it[0])), None)] += each.size
        return amounts

    def _in_tensors(self, line: Line | None) -> int:
        own = self._storages.get(line, {})
        for freed in [each for each in own if each.expired()]:
            del own[freed]
            self._known.discard(freed)
        return sum(own.values())

    def _note_tensors(self, given: Any, made: Any) -> None:
        line, old = users_line(sys._getframe()), _storages_in(given)
        for storage, size in _storages_in(made).items():
            if storage not in old and storage not in self._known:
                self._known.add(storage)
                self._storages.setdefault(line, {})[storage] = size
        self._most[line] = max(self._most[line], self._in_tensors(line))

    def _step(self, frame: FrameType, event: str, _: object) -> Any:
        """Charges the line that has just run with what tracemalloc saw meanwhile."""
        (line, before), (now, peak) = self._last, tracemalloc.get_traced_memory()
        self._most[line] = max(self._most[line], self._in_python[line] + peak - before)
        self._in_python[line] = max(self._in_python[line] + now - before, 0)
        line = users_line(frame.f_back if event == "return" else frame)
        if line and event == "line":
            self._ran[line] = None
        tracemalloc.reset_peak()
        self._last = line, tracemalloc.get_traced_memory()[0]
        return self._step


def _storages_in(value: Any) -> dict[Any, int]:
    weak = importlib.import_module("torch.multiprocessing.reductions").StorageWeakRef
    tensors = (it for _, it in arrays.leaves(value) if arrays.is_tensor(it))
    storages = (it.untyped_storage() for it in tensors if arrays.is_plain_array(it))
    return {weak(each): each.nbytes() for each in storages}


def _watching_operators(note: Any) -> Any:
    from torch.utils._python_dispatch import TorchDispatchMode

    importlib.import_module("torch._dynamo")  # A mode imports it, which is slow while tracing.

    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            note([args, kwargs], made := func(*args, **kwargs or {}))
            return made

    return Watcher()  # type: ignore[no-untyped-call]
