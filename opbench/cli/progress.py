"""Warnings on standard error, with a progress bar on a terminal or a line now and then."""

import sys
import threading
import time
from typing import Self

from ..measure.listener import Listener
from .console import tell

_REDRAW_SECONDS = 0.2
_LINE_SECONDS = 30


class ConsoleListener(Listener):
    """The bar is drawn between samples, never from a thread that would compete with them."""

    def __init__(self) -> None:
        self._bar = None
        self._stage, self._total, self._done, self._drawn = "starting", 0, 0, 0.0
        self._started = self._told = time.monotonic()
        self._activity, self._partly_done = "", 0.0
        self._is_over = threading.Event()
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("starting", total=None)

    def __enter__(self) -> Self:
        if not self._bar:
            threading.Thread(target=self._keep_telling, daemon=True).start()
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._hide()

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def note(self, message: str) -> None:
        self._hide()
        tell(message)

    def begin(self, stage: str, results: int) -> None:
        self._stage, self._total, self._done = stage, results, 0
        self._activity, self._partly_done = "", 0
        if self._bar:
            self._bar.update(self._task, description=stage, total=results, completed=0)

    def working_on(self, subject: str, action: str = "setting up") -> None:
        self._activity = f"{action} {subject:.40}"
        if self._bar:
            self._bar.update(self._task, description=self._activity)
            self._draw()

    def advance(self, results: float) -> None:
        self._activity, self._partly_done = "", results
        self._tell_now_and_then()
        if self._bar:
            self._bar.update(self._task, description=self._stage, completed=self._done + results)
            self._draw()

    def finish_group(self, results: int) -> None:
        self._done, self._partly_done = self._done + results, 0
        self._hide()

    def _keep_telling(self) -> None:
        """A build or a compilation can last minutes without a call to the listener."""
        while not self._is_over.wait(_LINE_SECONDS / 10):
            self._tell_now_and_then()

    def _tell_now_and_then(self) -> None:
        """A log that stays silent for minutes looks like a hang."""
        if not self._bar and time.monotonic() - self._told >= _LINE_SECONDS:
            self._told = time.monotonic()
            done = f"{int(self._done + self._partly_done):,} of {self._total:,} done"
            elapsed = f"after {self._told - self._started:,.0f} s"
            facts = [self._activity, done if self._total else "", elapsed]
            tell(f"{self._stage}: {', '.join(filter(None, facts))}")

    def _draw(self) -> None:
        if self._bar and time.monotonic() - self._drawn >= _REDRAW_SECONDS:
            self._bar.start()
            self._bar.refresh()
            self._drawn = time.monotonic()

    def _hide(self) -> None:
        if self._bar and self._bar.live.is_started:
            self._bar.stop()
