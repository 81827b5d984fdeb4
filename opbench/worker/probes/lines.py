"""How many lines of Python a call runs, and in which functions."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from .subject import Subject

_MOST_LINES = 200_000  # Tracing is slow, so the rest of a longer call runs without it.
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))


def lines(subject: Subject) -> dict[str, int]:
    counts: Counter[CodeType] = Counter()
    left = _MOST_LINES

    def count(frame: FrameType, event: str, _argument: object) -> Any:
        nonlocal left
        if event == "line":
            counts[frame.f_code] += 1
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
    named: Counter[str] = Counter()
    for code, number in counts.items():
        if not code.co_filename.startswith(_OWN_FOLDER):
            named[f"{code.co_name} ({os.path.basename(code.co_filename)})"] += number
    return dict(named)
