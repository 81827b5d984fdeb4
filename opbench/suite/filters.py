"""The flags that keep or drop a case. Workers apply them too, to run as few `init`s as they can."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError

DEFAULT_TAG = "short"
EVERY_TAG = "all"
ACCELERATORS = ("cuda", "xpu", "mps", "mtia", "hpu", "npu")


@dataclass(frozen=True)
class Filter:
    operators: Sequence[str] = ()
    tag_filter: Sequence[str] = (DEFAULT_TAG,)
    operator_range: str | None = None
    test_name: str | None = None
    device: str | None = None
    forward_only: bool = False

    def __post_init__(self) -> None:
        self._letter_ranges()

    def keeps_operator(self, name: str) -> bool:
        ranges = self._letter_ranges()
        is_in_range = not ranges or any(low <= name[:1].lower() <= high for low, high in ranges)
        return is_in_range and (not self.operators or name in self.operators)

    def keeps_tags(self, tags: Iterable[str]) -> bool:
        return bool(self.test_name or set(self.tag_filter) & {*tags, EVERY_TAG})

    def keeps_direction(self, direction: str) -> bool:
        return direction == "forward" or not self.forward_only

    def keeps_device(self, params: Mapping[str, Any]) -> bool:
        return self.keeps_device_called(device_in(params))

    def keeps_device_called(self, device: str | None) -> bool:
        if self.device is None or device is None:
            return True
        return self.device in (device, device.partition(":")[0])

    def _letter_ranges(self) -> list[tuple[str, str]]:
        ranges = []
        for part in [] if self.operator_range is None else self.operator_range.split(","):
            found = re.fullmatch(r"(\w)(?:-(\w))?", "".join(part.lower().split()))
            if not found or found[1] > (found[2] or found[1]):
                raise InputError(
                    f"--operator-range takes first letters, such as a-c or b,m-q, not {part!r}"
                )
            ranges.append((found[1], found[2] or found[1]))
        return ranges


def device_in(params: Mapping[str, Any]) -> str | None:
    return str(params["device"]) if "device" in params else None


def accelerators_in(params: Mapping[str, Any]) -> list[str]:
    devices = (str(value) for key, value in params.items() if "device" in key)
    return [device for device in devices if device.partition(":")[0] in ACCELERATORS]
