"""Each side's clues, reduced to one figure of each kind, and checked against the plain time."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...worker.clues import Clues, Operands, OperatorOperands, OperatorTime, Primitive, Usage

_MOST_US_FOR_AN_EVENT = 4.0  # The profiler may add this much to each operator that it records.
_MOST_DISTORTION = 1.5
_MOST_DISAGREEMENT = 0.6  # It is a share of the added time.
_MOST_SAMPLED_OUTSIDE, _MOST_SLOWED_BY_SAMPLING = 1.25, 3
_LEAST_DEVIATIONS = 4

NO_CALLS = OperatorTime(calls=0, self_us=0, callers=[])


@dataclass
class Observed:
    """All that is known of one side. It must have a `usage`."""

    clues: Clues
    # These choose its code: the instruction set, the engine, versions and variables.
    facts: dict[str, str] = field(default_factory=dict)

    @cached_property
    def usage(self) -> Usage:
        rounds = self.clues["usage"]
        return {
            **min(rounds, key=lambda it: it["us"]),
            "threads": statistics.median_low(it["threads"] for it in rounds),
            "busy_cpus": statistics.median(it["busy_cpus"] for it in rounds),
            "system_share": statistics.fmean(it["system_share"] for it in rounds),
        }

    @property
    def us(self) -> float:
        return self.usage["us"]

    @property
    def onednn(self) -> dict[str, Primitive] | None:
        return min(
            self.clues.get("onednn", []),
            key=lambda kinds: sum(each["us"] for each in kinds.values()),
            default=None,
        )

    @property
    def operands(self) -> Operands | None:
        return next(iter(self.clues.get("operands", [])), None)

    @cached_property
    def profile(self) -> tuple[float, dict[str, OperatorTime]]:
        """The call's time and its operators', less what recording so many events must cost."""
        found = min(self.clues.get("operators", []), key=lambda it: it["us"], default=None)
        if found is None:
            return self.us, {}
        events = sum(each["calls"] for each in found["by_name"].values()) or 1
        overhead = min(max(found["us"] - self.us, 0), events * _MOST_US_FOR_AN_EVENT)
        return found["us"] - overhead, {
            name: {**each, "self_us": max(each["self_us"] - overhead * each["calls"] / events, 0)}
            for name, each in found["by_name"].items()
        }

    @cached_property
    def samples(self) -> Counter[str]:
        """It is empty if the samples do not add up to about the call's time."""
        rounds = self.clues.get("libraries", [])
        counts = sum((Counter(each["samples"]) for each in rounds), Counter[str]())
        sampled_us = sum(sum(each["samples"].values()) * each["interval_us"] for each in rounds)
        plain_us = sum(each["calls"] for each in rounds) * self.us
        # Around a very short call, most samples would be of the probe itself.
        inside_us = sum(each["calls"] * each["us"] for each in rounds)
        most_us = min(_MOST_SAMPLED_OUTSIDE * inside_us, _MOST_SLOWED_BY_SAMPLING * plain_us)
        return counts if plain_us / 2 < sampled_us < most_us else Counter()

    def dtype_of(self, operator: str) -> str | None:
        operands = self.operands_of(operator)
        return operands["dtype"] if operands else None

    def operands_of(self, operator: str) -> OperatorOperands | None:
        """The dispatcher may have shown only an operator that encloses this one."""
        known = self.operands["by_operator"] if self.operands else {}
        names = [operator, *reversed(self.profile[1].get(operator, NO_CALLS)["callers"])]
        return next((known[name] for name in names if name in known), None)


class Change(NamedTuple):
    """One operator on both sides."""

    name: str
    before: OperatorTime
    after: OperatorTime

    @property
    def added_us(self) -> float:
        return self.after["self_us"] - self.before["self_us"]

    @property
    def has_same_calls(self) -> bool:
        return self.before["calls"] == self.after["calls"]

    @property
    def outermost(self) -> str:
        return [*(self.after if self.after["calls"] else self.before)["callers"], self.name][0]


@dataclass
class Sides:
    base: Observed
    head: Observed

    @property
    def both(self) -> tuple[Observed, Observed]:
        return self.base, self.head

    @property
    def added_us(self) -> float:
        return self.head.us - self.base.us

    @cached_property
    def all_changes(self) -> list[Change]:
        """The one that gained most time comes first. Only their counts can be trusted."""
        if not (self.base.clues.get("operators") and self.head.clues.get("operators")):
            return []
        old, new = self.base.profile[1], self.head.profile[1]
        found = (Change(it, old.get(it, NO_CALLS), new.get(it, NO_CALLS)) for it in old | new)
        return sorted(found, key=lambda it: -it.added_us)

    @cached_property
    def changes(self) -> list[Change]:
        """It is empty unless the profiler saw about the same slowdown as the plain calls."""
        both = self.both
        is_distorted = any(side.profile[0] > _MOST_DISTORTION * side.us for side in both)
        # The profiler follows only the calling thread, and misses work that is handed to others.
        is_blind = any(
            side.usage["threads"] > 1 and side.usage["asleep_us"] > side.us / 2 for side in both
        )
        disagreement = abs(self.head.profile[0] - self.base.profile[0] - self.added_us)
        if is_distorted or is_blind or disagreement > _MOST_DISAGREEMENT * self.added_us:
            return []
        return self.all_changes

    @cached_property
    def added_us_by_library(self) -> dict[str, float]:
        """It has those that gained more than the chance of sampling explains."""
        if not (self.base.samples and self.head.samples):
            return {}
        added = {}
        for name in self.head.samples:
            (old, old_error), (new, new_error) = (_us_in(name, it) for it in self.both)
            if new - old > _LEAST_DEVIATIONS * math.hypot(old_error, new_error):
                added[name] = new - old
        return added

    def share(self, us: float) -> str:
        percent = 10 * round(10 * us / self.added_us)
        return (
            "nearly all of the added time"
            if percent >= 100
            else (f"about {percent}% of the added time")
        )


def _us_in(library: str, side: Observed) -> tuple[float, float]:
    """The time in it, and the standard error of that."""
    count, total = side.samples[library], side.samples.total()
    cautious = (count + 1) / (total + 2)
    return side.us * count / total, side.us * math.sqrt(cautious * (1 - cautious) / total)
