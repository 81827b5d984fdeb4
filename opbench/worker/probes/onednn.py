"""The implementations that oneDNN chooses, from the log that it prints."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ..protocol import Primitive
from .subject import Subject

_STDOUT = 1


def onednn(subject: Subject) -> dict[str, Primitive] | None:
    torch = sys.modules.get("torch")
    if torch is None or not torch.backends.mkldnn.is_available():
        return None
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        subject.call(partial(_logging_to, log.fileno()))
        log.seek(0)
        return primitives_in(log)


def primitives_in(lines: Iterable[str]) -> dict[str, Primitive]:
    """Releases differ in the fields before `exec`, but not in those after it."""
    found: dict[str, Primitive] = {}
    for line in lines:
        if "_verbose," not in line:
            continue
        with suppress(ValueError):
            _engine, kind, implementation, *_, milliseconds = line.partition(",exec,")[2].split(",")
            us = float(milliseconds) * 1000
            own = found.setdefault(kind, {"implementations": [], "calls": 0, "us": 0})
            own["implementations"] = sorted({*own["implementations"], implementation})
            own["calls"], own["us"] = own["calls"] + 1, own["us"] + us
    return found


@contextmanager
def _logging_to(descriptor: int) -> Iterator[None]:
    backend, flush = sys.modules["torch"].backends.mkldnn, ctypes.CDLL(None).fflush
    kept = os.dup(_STDOUT)
    os.dup2(descriptor, _STDOUT)
    try:
        with backend.verbose(backend.VERBOSE_ON):
            yield
    finally:
        flush(None)
        os.dup2(kept, _STDOUT)
        os.close(kept)
