"""A worker that is the caller's own process, for objects that cannot leave it."""

import gc
import importlib
import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..suite.benchmark import Benchmark
from ..suite.catalogue import Source
from ..worker import protocol
from ..worker.adapting import Checking
from ..worker.devices import generators
from ..worker.live import lent_callables
from ..worker.serve import reply_to_error
from ..worker.session import Session
from .codebase import Codebase
from .process import Worker, answer_in
from .settings import Settings

__all__ = ["LIVE", "Checking", "InProcessWorker", "borrowed_process", "lent_callables"]

LIVE = Source("live")


class InProcessWorker(Worker):
    """It cannot be timed out or replaced, and a crash takes the caller with it."""

    def __init__(self, benchmark: type[Benchmark], settings: Settings) -> None:
        super().__init__(Codebase(), settings)
        self._session = Session(self.duties())
        self._session.instances.adopt(benchmark)
        self.sources.add(LIVE)

    def send(self, request: protocol.Request[Any]) -> None:
        if isinstance(request, protocol.WarmUp | protocol.TakeSample):
            request.cpu = None  # A thread that started meanwhile would stay on that CPU for good.
        try:
            self._reply: protocol.Reply = {"ok": self._session.answer(request)}
        except Exception as error:
            self._reply = reply_to_error(error)

    def receive(self, grace: float = 0) -> Any:
        return answer_in(self._reply)

    def close(self) -> None:
        self._session.instances.close()

    @property
    def is_running(self) -> bool:
        return True


@contextmanager
def borrowed_process(threads: int) -> Iterator[None]:
    """Puts back all that a worker changes in its process."""
    with ExitStack() as stack:
        stack.callback(gc.enable if gc.isenabled() else gc.disable)
        stack.callback(random.setstate, random.getstate())
        if "numpy" in sys.modules:
            generator = importlib.import_module("numpy.random")
            stack.callback(generator.set_state, generator.get_state(legacy=False))
        if kernels := sys.modules.get("opbench.kernels._native"):
            stack.callback(kernels.set_num_threads, kernels.num_threads())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            _keep_generators(torch, stack)
        stack.enter_context(_threadpoolctl().threadpool_limits(threads, "blas"))
        yield


def _threadpoolctl() -> Any:
    """Importing it sets a variable, which later workers would inherit and record."""
    before = set(os.environ)
    module = importlib.import_module("threadpoolctl")
    for name in os.environ.keys() - before:
        del os.environ[name]
    return module


def _keep_generators(torch: Any, stack: ExitStack) -> None:
    for read, write in generators():
        stack.callback(write, read())
    # This runs first. A device that starts later takes the last seed that was set.
    stack.callback(torch.manual_seed, torch.initial_seed())
