"""Ends the workers' process groups and removes scratch folders if the controller is killed.

Run as a script, it is the small process that does so. It reads what is left, a line at each change.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Leftover = int | str  # A process group, or a folder.


class Janitor:
    """Its process runs only while there is something to watch."""

    def __init__(self) -> None:
        self._watched: set[Leftover] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()

    def watch(self, leftover: Leftover) -> None:
        with self._lock:
            self._watched.add(leftover)
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-I", "-S", __file__],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._tell()

    def forget(self, leftover: Leftover) -> None:
        with self._lock:
            self._watched.discard(leftover)
            self._tell()
            if not self._watched and (process := self._process):
                self._process = None
                process.kill()
                process.communicate()

    def _tell(self) -> None:
        if self._process and self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps(list(self._watched)).encode() + b"\n")


janitor = Janitor()


@contextmanager
def scratch_folder(prefix: str = "opbench-", parent: Path | None = None) -> Iterator[Path]:
    made = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    folder = os.path.abspath(made.name)
    try:
        janitor.watch(folder)
        yield Path(made.name)
    finally:
        made.cleanup()
        janitor.forget(folder)


def _clean_up() -> None:
    leftovers: list[Leftover] = []
    for line in sys.stdin:
        leftovers = json.loads(line)
    for group in (it for it in leftovers if isinstance(it, int)):
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    for folder in (it for it in leftovers if isinstance(it, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up()
