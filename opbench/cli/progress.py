"""Warnings on standard error, with a progress bar on a terminal or a line now and then."""

import sys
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
        self._draw()
        return self

    def __exit__(self, *_: object) -> None:
        self._hide()

    def warn(self, message: str) -> None:
        self.note(f"warning: {message}")

    def note(self, message: str) -> None:
        self._hide()
        tell(message)

    def begin(self, stage: str, results: int) -> None:
        self._stage, self._total, self._done = stage, results, 0
        if self._bar:
            self._bar.update(self._task, description=stage, total=results, completed=0)

    def working_on(self, case_name: str) -> None:
        self._tell_now_and_then(self._done)
        if self._bar:
            self._bar.update(self._task, description=f"setting up {case_name:.40}")
            self._draw()

    def advance(self, results: float) -> None:
        self._tell_now_and_then(self._done + results)
        if self._bar:
            self._bar.update(self._task, description=self._stage, completed=self._done + results)
            self._draw()

    def finish_group(self, results: int) -> None:
        self._done += results
        self._hide()

    def _tell_now_and_then(self, done: float) -> None:
        """A log that stays silent for minutes looks like a hang."""
        if not self._bar and self._total and time.monotonic() - self._told >= _LINE_SECONDS:
            self._told = time.monotonic()
            elapsed = self._told - self._started
            tell(f"{self._stage}: {int(done):,} of {self._total:,} done, after {elapsed:,.0f} s")

    def _draw(self) -> None:
        if self._bar and time.monotonic() - self._drawn >= _REDRAW_SECONDS:
            self._bar.start()
            self._bar.refresh()
            self._drawn = time.monotonic()

    def _hide(self) -> None:
        if self._bar and self._bar.live.is_started:
            self._bar.stop()
