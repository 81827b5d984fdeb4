"""How many lines of Python a call runs, and in which functions."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

from ..paths import tally_of, users_line
from ..protocol import Tally
from .subject import Subject

# Tracing is slow, so the rest of a longer call runs without it. Two sides that both get this far
# cannot be told apart, so it covers about a second of plain Python.
_MOST_LINES = 3_000_000
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))

Key = TypeVar("Key")


def lines(subject: Subject) -> dict[str, int]:
    named: Counter[str] = Counter()
    # A code object would be a slow key, as its hash is worked out anew each time.
    counts = _counted(subject, lambda frame: (frame.f_code.co_name, frame.f_code.co_filename))
    for (name, file), number in counts.items():
        if not file.startswith(_OWN_FOLDER):
            named[f"{name} ({os.path.basename(file)})"] += number
    return dict(named)


def callers(subject: Subject) -> Tally:
    return tally_of(_counted(subject, users_line))


def _counted(subject: Subject, key_of: Callable[[FrameType], Key]) -> Counter[Key]:
    counts: Counter[Key] = Counter()
    left = _MOST_LINES

    def count(frame: FrameType, event: str, _argument: object) -> Any:
        nonlocal left
        if event == "line":
            counts[key_of(frame)] += 1
            if not (left := left - 1):
                sys.settrace(None)
        return count

    @contextmanager
    def tracing() -> Iterator[None]:
        other = sys.gettrace()
        sys.settrace(count)
        try:
            yield
        finally:
            sys.settrace(other)

    subject.call(tracing)
    return counts
