"""Saves a report while it grows, without keeping its results in memory."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..atomic import replacing, results_target
from ..errors import InputError
from ..report.model import Report, Result
from .writers.json import closing, entry, opening

# Rewriting a large report after every group would take over the run.
_MOST_TIME_SAVING = 0.1


class ReportFile:
    """Checks the path at once. An earlier file stays until there is a result to replace it."""

    def __init__(self, path: Path | None) -> None:
        is_wanted = path is not None and str(path) != os.devnull
        self.target = results_target(path) if path and is_wanted else None
        self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._spooled = 0  # bytes of whole results; an interrupted write may have added more
        self._header = Report()
        self._next_save = 0.0
        self._has_saved = False

    @property
    def is_saved(self) -> bool:
        """Whether the file holds some of this report now. It may have been deleted since."""
        return self._has_saved and self.target is not None and os.path.exists(self.target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def record(self, header: Report, groups: Iterable[list[Result]]) -> Iterator[list[Result]]:
        """Passes on each group once it is saved, and marks `header` complete after the last."""
        self._header = header
        if self.target and not self.target.exists():
            self._save()
        try:
            for group in groups:
                try:
                    self._add(group)
                except InputError:
                    yield group  # so that it can at least be shown
                    raise
                yield group
        except BaseException:
            with suppress(InputError):
                if self._spooled:
                    self._save()
            raise
        header.complete = True
        try:
            self._save()
        except InputError:
            header.complete = False  # The file still holds an earlier state, if any.
            raise

    def chunks(self) -> Iterator[bytes]:
        """The JSON of the report so far."""
        yield opening(self._header).encode()
        for offset in range(0, self._spooled, 2**20):
            yield os.pread(self._spool.fileno(), min(2**20, self._spooled - offset), offset)
        yield closing().encode()

    def _add(self, group: list[Result]) -> None:
        for result in group:
            data, written = entry(result, is_first=not self._spooled).encode(), 0
            try:
                while written < len(data):
                    at = self._spooled + written
                    written += os.pwrite(self._spool.fileno(), data[written:], at)
            except OSError as error:
                raise InputError(f"cannot write {self.target}: {error.strerror}") from None
            self._spooled += written
        if time.monotonic() >= self._next_save:
            self._save()

    def _save(self) -> None:
        if self.target is None:
            return
        start = time.monotonic()
        with suppress(OSError):  # The folder may have been cleared away during a long run.
            self.target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.target) as stream:
            stream.writelines(self.chunks())
        self._has_saved = True
        if self._spooled > 2**20:
            self._next_save = start + (time.monotonic() - start) / _MOST_TIME_SAVING
