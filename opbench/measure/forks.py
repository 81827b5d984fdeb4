"""Starts a gate's workers as forks of a few servers, so that torch is not imported in each."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..worker import protocol
from .codebase import Codebase

Launch = Callable[[int], "subprocess.Popen[bytes]"]  # Starts a server on this socket.

_SHARED_SERVERS = 2
_SECONDS_TO_END = 0.5


class Fork:
    """As much of a Popen as a worker needs. The server leaves it a zombie, to be read here."""

    def __init__(self, pid: int, server: "subprocess.Popen[bytes]") -> None:
        self.pid, self._server = pid, server

    def poll(self) -> int | None:
        with suppress(OSError):
            state, *_, status = (
                Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()
            )
            if self._server.poll() is None:
                return os.waitstatus_to_exitcode(int(status)) if state == b"Z" else None
        return -signal.SIGKILL

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> None:
        while self.poll() is None:
            time.sleep(0.001)


class Server:
    def __init__(self, launch: Launch) -> None:
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = launch(theirs.fileno())

    def preload(self, modules: list[str]) -> None:
        with suppress(OSError):  # The next fork finds that out.
            self.channel.send(json.dumps(modules).encode())


class ForkServers:
    """Forks of one server share its memory layout, which is harmless if both of a pair do."""

    def __init__(self, codebases: Sequence[Codebase]) -> None:
        self.is_usable = sys.platform == "linux"  # On macOS, system libraries break in a fork.
        self.are_shared = len(set(map(_start_of, codebases))) == 1
        self._servers: dict[object, Server] = {}
        self._preloaded: list[str] | None = None  # What servers import beside torch, if they do.
        self._seeds = [1]

    def hash_seeds(self, count: int) -> list[int]:
        """One for each pair. Where the sides share them, two servers take turns."""
        distinct = min(count, _SHARED_SERVERS) if self.are_shared and self.is_usable else count
        self._seeds += [secrets.randbits(32) for _ in range(distinct - len(self._seeds))]
        return [self._seeds[index % distinct] for index in range(count)]

    def server(self, codebase: Codebase, threads: int, hash_seed: int, launch: Launch) -> Server:
        """The server for such a worker, which starts now if there is none."""
        key = _start_of(codebase), threads, hash_seed
        if key not in self._servers:
            self._servers[key] = server = Server(launch)
            if self._preloaded is not None:
                server.preload(self._preloaded)
        return self._servers[key]

    def fork(
        self, server: Server, order: protocol.ForkOrder, pipes: Sequence[int], seconds: float
    ) -> Fork | None:
        """A server that fails leaves it to fresh interpreters, which can say what is wrong."""
        try:
            order["config"]["parent"] = server.process.pid
            server.channel.settimeout(seconds)
            socket.send_fds(server.channel, [json.dumps(order).encode()], pipes)
            return Fork(int(server.channel.recv(64)), server.process)
        except (OSError, ValueError):
            self.is_usable = False
            return None

    def heed(self, wish: protocol.Restart) -> None:
        if wish == "fresh":
            self.is_usable = False
        elif self._preloaded is None:
            self._preload([])

    def learn(self, modules: Sequence[list[str]]) -> None:
        """Takes what each side has imported of torch. A worker must see its compiler arrive."""
        if self._preloaded == [] and not any("torch._dynamo" in own for own in modules):
            others = set(modules[-1])
            self._preload([name for name in modules[0] if name in others])

    def _preload(self, modules: list[str]) -> None:
        self._preloaded = modules
        for server in self._servers.values():
            server.preload(modules)

    def close(self) -> None:
        """Later workers come from new servers."""
        servers, self._servers = self._servers.values(), {}
        self._seeds = [1]
        for server in servers:
            server.channel.close()
        for server in servers:
            with suppress(subprocess.TimeoutExpired):
                server.process.wait(_SECONDS_TO_END)
            server.process.kill()
            server.process.wait()


def _start_of(codebase: Codebase) -> tuple[object, ...]:
    """All that an interpreter takes in as it starts."""
    path = dict(codebase.variables).get("PYTHONPATH", os.environ.get("PYTHONPATH")) or os.sep
    follows_cwd = not all(map(os.path.isabs, path.split(os.pathsep)))
    return codebase.python, frozenset(codebase.variables), follows_cwd and codebase.cwd
