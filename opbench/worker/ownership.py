"""Which memory opbench may write to. No write of its own may be seen outside its process."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

from . import arrays

# "shared" is a mapped file or shared memory, or any memory whose origin cannot be told.
Access = Literal["private", "shared", "read-only"]

_UNUSUAL_MAPPING = re.compile(rb"^(\w+)-(\w+) (?!rw.p).(.)", re.MULTILINE)

_lent: list[Any] = []


def accesses(values: Sequence[Any]) -> list[Access]:
    mappings = cache(_unusual_mappings)

    def access_to(value: Any) -> Access:
        if arrays.is_numpy(value) and not value.flags.writeable:
            return "read-only"
        if not arrays.is_plain_array(value) or _owns_its_memory(value):
            return "private"
        if (arrays.is_tensor(value) and value.is_shared()) or (known := mappings()) is None:
            return "shared"
        start, end = arrays.extent(value)
        return next((kind for low, high, kind in known if low < end and start < high), "private")

    return list(map(access_to, values))


def may_put_back(values: Sequence[Any]) -> list[bool]:
    return [
        access == "private" or (access == "shared" and any(value is each for each in _lent))
        for value, access in zip(values, accesses(values), strict=True)
    ]


@contextmanager
def lending(shared_arrays: Sequence[Any]) -> Iterator[None]:
    """Lets these arrays of a caller be put back. Its variants must be what changes them."""
    _lent.extend(shared_arrays)
    try:
        yield
    finally:
        del _lent[len(_lent) - len(shared_arrays) :]


def _owns_its_memory(array: Any) -> bool:
    """True of what torch's or NumPy's own allocator made, which spares asking the system."""
    if arrays.is_tensor(array):
        is_exported = array.device.type == "cpu" and array.is_shared()
        return bool(array.untyped_storage().resizable()) and not is_exported
    while arrays.is_numpy(array.base):
        array = array.base
    is_a_tensors = arrays.is_plain_array(array.base)
    return _owns_its_memory(array.base) if is_a_tensors else bool(array.flags.owndata)


def _unusual_mappings() -> list[tuple[int, int, Access]] | None:
    """The address ranges that are not private and writable, where Linux tells."""
    with suppress(OSError):
        return [
            (int(low, 16), int(high, 16), "shared" if writes == b"w" else "read-only")
            for low, high, writes in _UNUSUAL_MAPPING.findall(Path("/proc/self/maps").read_bytes())
        ]
    return None
