"""Which file's machine code a call spends its time in: the interpreter's, or some library's.

Tracing would slow Python many times over and leave native code as it is. Here a timer interrupts
the call, and glibc's `sprofil` counts where it was, so both are slowed alike, and only a little.
"""

import ctypes
import functools
import mmap
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..protocol import INTERPRETER, Libraries
from .subject import Subject

_INTERVAL = 250e-6  # A tick can cost 25 us in a virtual machine.
_BIN = 4096  # Mappings are whole pages, so no bin belongs to two files.
_COUNTER_BYTES, _WIDE_COUNTERS = 4, 1
_ROOM = 2**35  # Code that is loaded or generated later lands this close to what is there now.
_SIGACTION_BYTES = 256  # It is more than the struct needs on any architecture.
_EXECUTABLE = os.path.realpath(sys.executable)

_libc = ctypes.CDLL(None)


class _Code(NamedTuple):
    start: int
    end: int
    path: str


class _Region(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("counters", "size", "start", "scale")]


def libraries(subject: Subject) -> Libraries | None:
    if subject.made.devices or not hasattr(_libc, "sprofil"):
        return None
    left = _INTERVAL

    @contextmanager
    def ticking() -> Iterator[None]:
        """The timer goes on from where it stopped, so calls shorter than a tick are seen too."""
        nonlocal left
        signal.setitimer(signal.ITIMER_REAL, left or _INTERVAL, _INTERVAL)
        try:
            yield
        finally:
            left, _ = signal.setitimer(signal.ITIMER_REAL, 0)

    with _histogram().counting_alarms():
        times = [subject.call(ticking, subject.batch) for _ in subject.turns()]
    return {
        "calls": len(times) * subject.batch,
        "us": sum(times) / len(times),
        "interval_us": _INTERVAL * 1e6,
        "samples": _histogram().by_file(),
    }


class _Histogram:
    """A process has only one, since glibc crashes if `sprofil` is stopped and started again."""

    def __init__(self) -> None:
        code = list(_mapped_code())
        own = [each for each in code if each.path == _EXECUTABLE]
        rest = [each for each in code if each.path != _EXECUTABLE]
        spans = [(own[0].start, own[-1].end)] if own else []
        spans.append((max(rest[0].start - _ROOM, _BIN), rest[-1].end + _ROOM))
        self._spans = [  # Only the pages that get a count take any memory.
            (start, end, mmap.mmap(-1, (end - start) // _BIN * _COUNTER_BYTES, mmap.MAP_PRIVATE))
            for start, end in spans
        ]
        regions = (_Region * len(spans))()
        for index, (start, _, counters) in enumerate(self._spans):
            address = ctypes.addressof(ctypes.c_char.from_buffer(counters))
            regions[index] = _Region(address, len(counters), start, 65536 * _COUNTER_BYTES // _BIN)
        if _libc.sprofil(regions, len(spans), None, _WIDE_COUNTERS):
            raise OSError("sprofil failed")
        # Its own timer ticks only 100 times a second, so its handler is given to a finer one.
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._handler = ctypes.create_string_buffer(_SIGACTION_BYTES)
        _libc.sigaction(signal.SIGPROF, None, self._handler)

    @contextmanager
    def counting_alarms(self) -> Iterator[None]:
        for *_, counters in self._spans:
            counters.madvise(mmap.MADV_DONTNEED)  # They read as zero again.
        old_handler = ctypes.create_string_buffer(_SIGACTION_BYTES)
        old_timer = signal.setitimer(signal.ITIMER_REAL, 0)
        _libc.sigaction(signal.SIGALRM, self._handler, old_handler)
        try:
            yield
        finally:
            _libc.sigaction(signal.SIGALRM, old_handler, None)
            signal.setitimer(signal.ITIMER_REAL, *old_timer)

    def by_file(self) -> dict[str, int]:
        samples: Counter[str] = Counter()
        for code in _mapped_code():
            for start, end, counters in self._spans:
                if start <= code.start < end:
                    first, last = ((each - start) // _BIN for each in (code.start, code.end))
                    samples[_name_of(code.path)] += sum(memoryview(counters).cast("I")[first:last])
        return dict(+samples)


_histogram = functools.cache(_Histogram)


def _mapped_code() -> Iterator[_Code]:
    with open("/proc/self/maps", errors="replace") as maps:
        mappings = [line.rstrip("\n").split(maxsplit=5) for line in maps]
    for span, permissions, *rest in mappings:
        path = rest[3] if len(rest) > 3 else ""
        if "x" in permissions and path != "[vsyscall]":
            start, end = (int(address, 16) for address in span.split("-"))
            yield _Code(start, end, path)


def _name_of(path: str) -> str:
    """It leaves out versions and hashes, so that a library has one name on both sides."""
    name = os.path.basename(path)
    if path == _EXECUTABLE or name.startswith("libpython") or "/lib-dynload/" in path:
        return INTERPRETER
    if not path.startswith("/"):
        return "libc" if path == "[vdso]" else "code generated at run time"
    stem = re.sub(r"-[0-9a-f]{8,}", "", name.partition(".")[0])
    return f"the extension {stem}" if ".cpython" in name or ".abi3" in name else stem
