"""The `time` module as it was when the worker started, since a test may patch it or freeze it."""

from types import SimpleNamespace
from typing import TYPE_CHECKING

__all__ = ["time"]

if TYPE_CHECKING:
    import time
else:
    time = SimpleNamespace(**vars(__import__("time")))
