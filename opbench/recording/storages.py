"""Lays a call's tensors out in storages, and chooses which of their values a suite keeps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from ..suite.recorded.values_file import Array
from . import values

if TYPE_CHECKING:
    from ..suite.recorded.layout import Storage, Tensor

_ALIGNMENT = 64  # It is in bytes. A tensor keeps its place within a cache line.
_INDEX_TYPES = (torch.bool, torch.int32, torch.int64)


@dataclass
class Stretch:
    """A part of a storage that overlapping tensors cover, as it was before the call."""

    flat: torch.Tensor
    sample: torch.Tensor | None  # It is None if the call does not read the values.
    needs_all: bool
    is_mask: bool

    def keep(self, is_exact: bool, arrays: dict[str, Array]) -> "Storage":
        key = None
        if self.sample is not None:
            is_whole = is_exact or len(self.flat) <= values.SAMPLE_SIZE
            array = values.stored(self.flat if is_whole else self.sample)
            arrays[key := array.key] = array
        return {
            "dtype": str(self.flat.dtype).removeprefix("torch."),
            "device": str(self.flat.device),
            "size": len(self.flat),
            "values": key,
            "is_exact": is_exact and key is not None,
        }


def lay_out(
    tensors: Sequence[torch.Tensor], unread: set[int], with_whole_storages: bool
) -> tuple[list["Tensor"], list[Stretch]]:
    """Tensors that overlap share a stretch, so that they overlap in the replay too."""
    layouts: dict[int, Tensor] = {}
    stretches: list[Stretch] = []
    for start, end, members in _overlapping(tensors, with_whole_storages):
        start -= start % max(_ALIGNMENT // members[0].itemsize, 1)
        for x in members:
            layouts[id(x)] = {
                "storage": len(stretches),
                "shape": list(x.shape),
                "strides": list(x.stride()),
                "offset": int(x.storage_offset()) - start if end else 0,
            }
        flat = members[0].detach().as_strided([end - start], [1], start)
        read = [x for x in members if id(x) not in unread and x.numel() and not x.is_meta]
        stretches.append(
            Stretch(
                flat.clone() if read else flat,
                values.sample_of(flat, read, start) if read else None,
                needs_all=flat.dtype in _INDEX_TYPES or any(map(values.has_denormals, read)),
                is_mask=any(map(values.has_extremes, read)),
            )
        )
    return [layouts[id(x)] for x in tensors], stretches


def _overlapping(
    tensors: Sequence[torch.Tensor], with_whole_storages: bool
) -> list[tuple[int, int, list[torch.Tensor]]]:
    by_storage = defaultdict(list)
    for x in tensors:
        address = x.untyped_storage().data_ptr() if x.numel() and not x.is_meta else id(x)
        by_storage[address, x.device, x.dtype].append((*_extent(x, with_whole_storages), x))
    groups: list[tuple[int, int, list[torch.Tensor]]] = []
    for sharing in by_storage.values():
        for index, (start, end, x) in enumerate(sorted(sharing, key=lambda it: it[0])):
            if index and start < groups[-1][1]:
                first, last, members = groups[-1]
                groups[-1] = first, max(last, end), [*members, x]
            else:
                groups.append((start, end, [x]))
    return groups


def _extent(x: torch.Tensor, is_whole_storage: bool) -> tuple[int, int]:
    if is_whole_storage:
        return 0, x.untyped_storage().nbytes() // x.itemsize
    if not x.numel():
        return 0, 0
    start = int(x.storage_offset())
    return start, start + 1 + sum(
        (n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True)
    )
