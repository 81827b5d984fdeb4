"""How much memory a worker may take, and how much it and its children have taken."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .machine import read_setting

_DEFAULT_SHARE = 0.8
# For each version of cgroups: the limit, the use, and the part of that use that is only cache.
_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def allowed_bytes(given: float | None, root: Path = Path("/")) -> float:
    """Past a container's limit, the kernel might end the controller and not the worker."""
    left = [_DEFAULT_SHARE * room for room in _room_in_containers(root)]
    return min([given or _DEFAULT_SHARE * psutil.virtual_memory().available, *left])


def bytes_with_children(pid: int, allowed: float) -> int:
    """Forked children share pages, so a sum that looks too large is counted again, more slowly."""
    with suppress(psutil.Error):
        family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
        resident = sum(_bytes_of(each, is_exact=False) for each in family)
        if resident <= allowed or len(family) == 1:
            return resident
        return sum(_bytes_of(each, is_exact=True) for each in family)
    return 0


def _bytes_of(process: psutil.Process, is_exact: bool) -> int:
    with suppress(psutil.Error):
        facts = process.memory_full_info() if is_exact else process.memory_info()
        return int(getattr(facts, "pss", facts.rss))
    return 0


def _room_in_containers(root: Path) -> Iterator[int]:
    for folder in _cgroup_folders(root):
        for limit_file, use_file, cache_name in _FILES:
            limit, used = read_setting(folder / limit_file), read_setting(folder / use_file)
            if limit and limit.isdigit():
                words = (read_setting(folder / "memory.stat") or "").split()
                cache = int(dict(zip(words[::2], words[1::2], strict=False)).get(cache_name, 0))
                yield max(int(limit) - max(int(used or 0) - cache, 0), 0)


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """This process's group and those above it, each of which may have a limit."""
    for line in (read_setting(root / "proc/self/cgroup") or "").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own = Path(path.lstrip("/"))
            mount = root / "sys/fs/cgroup" / ("memory" if controllers else "")
            yield from (mount / folder for folder in (own, *own.parents))
