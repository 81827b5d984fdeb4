"""The controller's handle on one worker process."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ..errors import InputError
from ..janitor import janitor
from ..report.model import Status
from ..suite.catalogue import Source
from ..worker import protocol
from ..worker.protocol import ALLOCATOR_DEFAULTS, Answer
from .codebase import CONTROLLER, Codebase
from .forks import Fork, ForkServers, Server
from .machine import sweep_bytes
from .memory_limits import allowed_bytes, bytes_with_children
from .settings import Settings

MIB = 2**20
IMPORT_GRACE = 30.0  # seconds on top of --timeout: importing torch from a cold disk is slow

_LAUNCHER = Path(protocol.__file__).with_name("launch.py")
_IN_WORKER = "OPBENCH_WORKER"
_COMPILE_CACHES = ("OPBENCH_COMPILE_CACHE", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
_WATCH_INTERVAL_MS = 50
_SHARE_FOR_WEIGHING = 0.004  # Of the time, for each of a gate's six workers.
_OUTPUT_KEPT = 4000


class Failure(Exception):
    """A request that did not succeed, with the status and reason to put in its result."""

    def __init__(
        self,
        status: Status,
        reason: str,
        detail: str = "",
        bad_input: str | None = None,
        missing_module: str | None = None,
    ) -> None:
        super().__init__(reason)
        self.status, self.reason, self.detail = status, reason, detail
        self.bad_input = bad_input  # It is the bare message, if the worker raised an InputError.
        self.missing_module = missing_module


class Worker:
    """Starts on first use, and again after a crash. Between requests it is kept stopped, so that
    threads which spin after a call cannot disturb another worker's sample."""

    def __init__(
        self,
        codebase: Codebase,
        settings: Settings,
        hash_seed: int = 1,
        forks: ForkServers | None = None,
    ) -> None:
        self.codebase, self.settings = codebase, settings
        self._hash_seed, self._forks = hash_seed, forks
        self._repeatable: list[protocol.Request[Any]] = []  # What a successor would be asked.
        self._max_memory = allowed_bytes(settings.max_memory and settings.max_memory * MIB)
        self._next_weighing = 0.0
        self._process: subprocess.Popen[bytes] | Fork | None = None
        self._output = b""
        # What the current process has been given; lost with it.
        self.sources: set[Source] = set()
        self.jobs: set[int] = set()
        self.prepared: set[int] = set()  # Set up, but not yet warmed up.
        self.expected: object = None
        self.test: str | None = None  # This pytest test is paused in its call of the fixture.

    def ask(self, request: protocol.Request[Answer], grace: float = 0) -> Answer:
        self.send(request)
        answer: Answer = self.receive(grace)
        return answer

    def send(self, request: protocol.Request[Any]) -> None:
        if self._process is None:
            self._start()
        if isinstance(self._process, Fork) and isinstance(request, protocol.REPEATABLE):
            self._repeatable.append(request)
        self._signal(signal.SIGCONT)
        with suppress(BrokenPipeError):  # `receive` finds out why.
            message = memoryview(protocol.encode_request(request))
            while message:
                message = message[os.write(self._requests, message) :]

    def receive(self, grace: float = 0) -> Any:
        """`grace` is time allowed beyond the timeout, for a step that may import torch."""
        try:
            reply = protocol.decode_reply(self._read_line(self.settings.timeout + grace))
        except BaseException as error:
            self.stop()
            if isinstance(error, ValueError):
                raise Failure("error", f"the worker sent a garbled reply: {error}") from None
            raise
        if "restart" in reply:
            return self._restart(reply["restart"], grace)
        self._signal(signal.SIGSTOP)
        if reply.get("is_fatal"):
            self.stop()
        return answer_in(reply)

    @property
    def thread_variables(self) -> dict[str, int]:
        return self.codebase.thread_variables(self.settings.threads)

    def duties(self) -> protocol.Duties:
        return {
            "threads": self.thread_variables["OMP_NUM_THREADS"],
            "mode": self.settings.mode,
            "sweep_bytes": sweep_bytes() if self.settings.cold_cache else 0,
            "imports": self.codebase.for_worker(),
        }

    def load(self, source: Source, others: Sequence["Worker"] = ()) -> protocol.Loaded:
        """The `others` import it at the same time. If they fail, that shows when they need it."""
        for worker in (self, *others):
            worker.send(protocol.Load(source))
        try:
            found = self._finish_loading(source)
        except Failure:
            for worker in others:
                worker.stop()
            raise
        for worker in others:
            with suppress(Failure):
                worker._finish_loading(source)
        return found

    def require(self, source: Source) -> None:
        if source not in self.sources:
            self.load(source)

    def _finish_loading(self, source: Source) -> protocol.Loaded:
        found: protocol.Loaded = self.receive(IMPORT_GRACE)
        self.sources.add(source)
        self.take_output()
        return found

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def memory(self) -> int:
        """Returns its resident bytes."""
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss if self._process else 0
        return 0

    def unpin(self) -> None:
        """Its last sample left it on one CPU, which is the same one for all workers."""
        with suppress(AttributeError, OSError):  # Only Linux can pin.
            if self._process:
                os.sched_setaffinity(self._process.pid, os.sched_getaffinity(0))

    def take_output(self) -> str:
        """The end of what the benchmark printed since the last take."""
        output, self._output = self._output, b""
        return output.decode(errors="replace")

    def stop(self) -> None:
        if self._process is None:
            return
        self._end_process()
        self.sources, self.jobs, self.prepared = set(), set(), set()
        self.expected, self.test = None, None

    def start_server(self) -> None:
        """Servers that are started ahead of their forks import torch side by side."""
        if self._forks and self._forks.is_usable:
            self._server_in(self._forks)

    def _server_in(self, forks: ForkServers) -> Server:
        def launch(channel: int) -> subprocess.Popen[bytes]:
            return self._launch(channel, channel, subprocess.DEVNULL, serves_forks=True)

        return forks.server(self.codebase, self.settings.threads, self._hash_seed, launch)

    def _restart(self, wish: protocol.Restart, grace: float) -> Any:
        assert self._forks
        self._forks.heed(wish)
        requests = self._repeatable
        self._end_process()
        self._output = b""
        for request in requests[:-1]:
            try:
                self.ask(request, IMPORT_GRACE)
            except Failure:  # It is passed on only if it cost the process, as it did not before.
                if not self.is_running:
                    raise
        return self.ask(requests[-1], max(grace, IMPORT_GRACE))

    def _end_process(self) -> None:
        assert self._process
        self._signal(signal.SIGKILL)
        process, self._process, self._repeatable = self._process, None, []
        process.kill()  # in case a benchmark left the process group
        process.wait()
        janitor.forget(process.pid)
        for descriptor in (self._requests, self._replies, self._prints):
            os.close(descriptor)

    def _start(self) -> None:
        if _IN_WORKER in os.environ:  # or a script among the benchmarks would start itself forever
            raise InputError(
                'a benchmark file must call opbench.run under `if __name__ == "__main__":`'
            )
        child_requests, self._requests = os.pipe()
        self._replies, child_replies = os.pipe()
        self._prints, child_prints = os.pipe()
        pipes = child_requests, child_replies, child_prints
        try:
            self._process = self._fork(pipes) or self._launch(*pipes)
        finally:
            for descriptor in pipes:
                os.close(descriptor)
        janitor.watch(self._process.pid)

    def _fork(self, pipes: tuple[int, int, int]) -> Fork | None:
        if not (self._forks and self._forks.is_usable):
            return None
        order: protocol.ForkOrder = {
            "config": self._startup(*pipes[:2]),
            "cwd": self.codebase.cwd or os.getcwd(),
            "variables": self._cache_variables(),
        }
        seconds = self.settings.timeout + IMPORT_GRACE
        return self._forks.fork(self._server_in(self._forks), order, pipes, seconds)

    def _launch(
        self, requests: int, replies: int, prints: int, serves_forks: bool = False
    ) -> subprocess.Popen[bytes]:
        defaults = ALLOCATOR_DEFAULTS | {"PYTHONHASHSEED": str(self._hash_seed)}
        own = {name: str(count) for name, count in self.thread_variables.items()}
        own |= self._cache_variables() | dict(self.codebase.variables)
        config = self._startup(requests, replies, serves_forks)
        try:
            return subprocess.Popen(
                [self.codebase.python, _LAUNCHER, json.dumps(config)],
                stdin=subprocess.DEVNULL,
                stdout=prints,
                stderr=prints,
                pass_fds=(requests, replies),
                cwd=self.codebase.cwd,
                env={**defaults, **os.environ, **own, _IN_WORKER: "1"},
                process_group=0,  # out of reach of Ctrl-C, and one signal stops its children too
            )
        except OSError as error:
            raise InputError(f"cannot start {self.codebase.python}: {error.strerror}") from None

    def _startup(self, requests: int, replies: int, serves_forks: bool = False) -> protocol.Startup:
        return {
            "requests": requests,
            "replies": replies,
            "parent": os.getpid(),
            "controller": list(CONTROLLER),
            "serves_forks": serves_forks,
            **self.duties(),
        }

    def _cache_variables(self) -> dict[str, str]:
        folder, given = self.codebase.compile_cache, dict(self.codebase.variables)
        return {name: given.get(name, folder) for name in _COMPILE_CACHES} if folder else {}

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._process:
                os.killpg(self._process.pid, number)

    def _read_line(self, seconds: float) -> bytes:
        assert self._process
        poller, line = select.poll(), bytearray()
        for descriptor in (self._replies, self._prints):
            poller.register(descriptor, select.POLLIN)
        left, watched = seconds, time.monotonic()
        while not line.endswith(b"\n"):
            events = poller.poll(_WATCH_INTERVAL_MS)
            for descriptor, _ in events:
                data = os.read(descriptor, 2**20)
                if not data:
                    poller.unregister(descriptor)
                elif descriptor == self._replies:
                    line += data
                else:
                    self._output = (self._output + data)[-_OUTPUT_KEPT:]
            waited = time.monotonic() - watched
            if waited * 1000 >= _WATCH_INTERVAL_MS and not line.endswith(b"\n"):
                # A long gap means that the controller itself was suspended.
                left, watched = left - min(waited, 1), watched + waited
                self._check_health(left, seconds)
        if time.monotonic() >= self._next_weighing and self._process.poll() is None:
            self._check_memory()  # Children can also grow over many short requests.
        return bytes(line)

    def _check_health(self, seconds_left: float, allowed: float) -> None:
        assert self._process
        if (code := self._process.poll()) is not None:
            raise Failure("error", _cause_of_death(code), self.take_output())
        self._check_memory()
        if seconds_left <= 0:
            raise Failure("timeout", f"no answer within {allowed:g} s (--timeout)")

    def _check_memory(self) -> None:
        assert self._process
        used, started = self.memory(), time.monotonic()
        if started >= self._next_weighing:  # Finding the children means reading every process.
            used = bytes_with_children(self._process.pid, self._max_memory)
            self._next_weighing = started + (time.monotonic() - started) / _SHARE_FOR_WEIGHING
        if used > self._max_memory:
            limit = self._max_memory / MIB
            raise Failure("error", f"ran out of memory: over {limit:,.0f} MiB (--max-memory)")


def attempt_together(
    workers: Sequence[Worker], requests: Sequence[protocol.Request[Answer]], grace: float = 0
) -> list[Answer | Failure]:
    """For work that is not timed. The workers do it at once, on all CPUs."""
    for worker, request in zip(workers, requests, strict=True):
        worker.unpin()
        worker.send(request)
    answers: list[Answer | Failure] = []
    for worker in workers:
        try:
            answers.append(worker.receive(grace))
        except Failure as failure:
            answers.append(failure)
    return answers


def ask_together(
    workers: Sequence[Worker], requests: Sequence[protocol.Request[Answer]], grace: float = 0
) -> list[Answer]:
    """A failure is raised only once all have answered."""
    return [unless_failed(each) for each in attempt_together(workers, requests, grace)]


def unless_failed(answer: Answer | Failure) -> Answer:
    if isinstance(answer, Failure):
        raise answer
    return answer


def answer_in(reply: protocol.Reply) -> Any:
    if "skip" in reply:
        raise Failure("skipped", reply["skip"])
    if "error" in reply:
        facts = reply["traceback"], reply["bad_input"], reply["missing_module"]
        raise Failure("error", reply["error"], *facts)
    return reply["ok"]


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"the worker exited with code {code}"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    hint = ", which usually means it ran out of memory" if name == "SIGKILL" else ""
    return f"the worker died of {name} ({signal.strsignal(-code)}){hint}"
