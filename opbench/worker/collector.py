"""Python's garbage collector: kept out of the samples, unless the case itself sets it off."""

import gc

from .clocks import time

_LEAST_SHARE = 0.02


class Collector:
    def __init__(self) -> None:
        self.us = 0.0  # In all, since `watch`.
        self._started, self._full_collections = 0, 0
        self._has_frozen = self._has_thawed = False

    def watch(self) -> None:
        gc.callbacks.append(self._on_collection)

    def close(self) -> None:
        gc.callbacks.remove(self._on_collection)

    def freeze(self) -> None:
        """What imports made never needs collecting, and scanning it is slow."""
        gc.freeze()
        self._has_frozen, self._has_thawed = True, False

    def thaw(self) -> None:
        """A program's full collections do scan it, and come as seldom as its size makes them."""
        if self._has_frozen and not self._has_thawed:
            self._has_thawed = True
            gc.unfreeze()
            gc.collect()

    def tidy(self, is_last: bool) -> None:
        """Between a thawed process's samples, a full collection would take the case's place."""
        gc.collect(2 if is_last or not self._has_thawed else 1)
        if is_last and self._has_thawed:
            self.freeze()

    def mark(self) -> tuple[float, int, float]:
        gc.collect(0)  # The worker's own objects must not tip the count.
        return self.us, self._full_collections, time.perf_counter()

    def has_mattered(self, mark: tuple[float, int, float]) -> bool:
        us, full_collections, started = mark
        share = (self.us - us) / 1e6 / (time.perf_counter() - started)
        return share > _LEAST_SHARE or self._full_collections > full_collections

    def _on_collection(self, phase: str, facts: dict[str, int]) -> None:
        if phase == "start":
            self._started = time.perf_counter_ns()
        else:
            self.us += (time.perf_counter_ns() - self._started) / 1000
            self._full_collections += facts["generation"] == 2


collector = Collector()
