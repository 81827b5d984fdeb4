"""Puts garbage in new memory, or an unwritten output may get a block that held the right answer."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import arrays, devices

_M_PERTURB, _BYTE = -6, 0x70
_SMALL_REQUEST = 2**20  # CUDA's allocator serves larger requests from another pool.
_COPIES = 3  # A call's temporaries may take blocks of its output's size first.

_mallopt = getattr(ctypes.CDLL(None), "mallopt", None)


class Garbage:
    """glibc fills blocks as it hands them out. Other allocators' free blocks are filled here."""

    def __init__(self) -> None:
        self._is_wanted = False
        self._outputs: set[tuple[str, int]] = set()  # The last output's places and bytes.

    @contextmanager
    def in_new_memory(self, is_wanted: bool = True) -> Iterator[None]:
        self._want(is_wanted)
        try:
            self.fill_free_blocks()
            yield
        finally:
            self._want(False)

    def note(self, output: object) -> None:
        if self._is_wanted:
            found = filter(arrays.is_plain_array, arrays.objects_in(output))
            self._outputs = {
                (str(it.device) if arrays.is_tensor(it) else "numpy", it.nbytes) for it in found
            }

    def fill_free_blocks(self) -> None:
        if not self._is_wanted:
            return
        for place, size in self._outputs:
            if not (_mallopt and place in ("cpu", "numpy")):
                _fill([(place, size)] * _COPIES)
        _fill(sorted(_cached_by_cuda(), reverse=True))

    def _want(self, is_wanted: bool) -> None:
        if _mallopt and is_wanted != self._is_wanted:
            _mallopt(_M_PERTURB, 0xFF ^ _BYTE if is_wanted else 0)
        self._is_wanted = is_wanted


def _fill(blocks: list[tuple[str, int]]) -> None:
    """All are held at once, or each request would get the same block."""
    held: list[Any] = []
    with suppress(RuntimeError, MemoryError):  # Memory may run out.
        for place, size in blocks:
            library = sys.modules["numpy" if place == "numpy" else "torch"]
            where = {} if place == "numpy" else {"device": place}
            held.append(library.full((size,), _BYTE, dtype=library.uint8, **where))
    # MPS does not hand out a block again while work on it is queued.
    devices.waiting_clock(["mps"] if any(it.startswith("mps") for it, _ in blocks) else [])()


def _cached_by_cuda() -> Iterator[tuple[str, int]]:
    """The requests that take all the free blocks of the default stream's pools."""
    cuda: Any = getattr(sys.modules.get("torch"), "cuda", None)
    with suppress(RuntimeError):  # Only torch's native allocator lists its blocks.
        for segment in cuda.memory_snapshot() if cuda and cuda.is_initialized() else ():
            if segment["stream"] or any(segment["segment_pool_id"]):
                continue
            for size in (it["size"] for it in segment["blocks"] if it["state"] == "inactive"):
                step = _SMALL_REQUEST if segment["segment_type"] == "small" else size
                for start in range(0, size, step):
                    yield f"cuda:{segment['device']}", min(step, size - start)
