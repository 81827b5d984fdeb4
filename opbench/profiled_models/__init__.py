"""Whole-model workloads, and running them on other operators. Only workers import its modules."""

from typing import Any, TypedDict

MOBILE_NETWORK = "efficientnet_b1"
CALIBRATION = "resnet18_calibration"
BUNDLED_MODELS = (MOBILE_NETWORK, CALIBRATION)

VARIANTS = ("reference", "torch", "optimized", "dequantizing")


class Outline(TypedDict):
    """What a worker tells the controller about a model that it has built."""

    engine: str | None
    calls: dict[str, int]  # Each part that is timed by itself makes this many.
    suite: dict[str, list[tuple[Any, int]]]  # Each benchmark's rows, with their number of calls.
    unmatched: dict[str, int]
