"""What differs between the environments of two reports."""

from collections.abc import Iterator
from typing import Any

# They differ in every pair of runs, or say where files were and not what they held.
_INCIDENTAL = ("time", "load", "imported_from", "side", "machines")
_NOTABLE_LOAD = 1.0


def differences(before: dict[str, Any], after: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    old, new = dict(flat(before)), dict(flat(after))
    found = {
        name: (old.get(name), new.get(name))
        for name in old | new
        if old.get(name) != new.get(name) and name.partition(".")[0] not in _INCIDENTAL
    }
    match old.get("load"), new.get("load"):
        case [float(was), *_], [float(now), *_] if abs(was - now) >= _NOTABLE_LOAD:
            found["load"] = (was, now)
    return found


def flat(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
