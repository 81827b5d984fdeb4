"""What a recorded model's calls add up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # Reports and comparisons import this module to make their data frames.
    from .comparison import Row
    from .model import Identified, Result


class ModelCalls(NamedTuple):
    """One model's calls, at one thread count."""

    calls: list[Result]  # The one that takes the most time in all comes first.
    whole: Result | None  # It is the model itself, if that was timed beside them.

    @property
    def whole_us(self) -> float | None:
        """Without a time of the model from this run, it is the one from when it was recorded."""
        return self.whole.best_us if self.whole else self.calls[0].model_us

    def share_of(self, us: float | None) -> float | None:
        return us / self.whole_us if us is not None and self.whole_us else None


def is_call(item: Identified) -> bool:
    return item.count is not None and not item.is_whole_model


def total_us(result: Result) -> float | None:
    """The time that the model spends in this call."""
    if not is_call(result) or result.status != "ok":
        return None
    return (result.count or 0) * (result.best_us or 0)


def added_us(row: Row) -> float | None:
    """The time that this call adds to the model. One that only one side makes counts in full."""
    is_timed = row.before_us is not None and row.after_us is not None
    if not (is_call(row) and (is_timed or row.has_remark("absent"))):
        return None
    count = row.count or 0
    added = count * (row.after_us or 0) - (row.before_count or count) * (row.before_us or 0)
    return added if is_timed else added or None


def recordings_in(results: Iterable[Result]) -> list[ModelCalls]:
    """The calls of two models differ in `model_us`."""
    calls: defaultdict[Any, defaultdict[Any, list[Result]]] = defaultdict(lambda: defaultdict(list))
    wholes = defaultdict(list)
    for result in results:
        if is_call(result):
            calls[result.threads, result.mode][result.model_us].append(result)
        elif result.is_whole_model and result.status == "ok":
            wholes[result.threads, result.mode].append(result)
    found = []
    for setting, models in calls.items():
        for model_us, own in models.items():
            is_only = len(models) == len(wholes[setting]) == 1
            whole = next((it for it in wholes[setting] if is_only or it.model_us == model_us), None)
            found.append(ModelCalls(sorted(own, key=lambda it: -(total_us(it) or -1)), whole))
    return found
