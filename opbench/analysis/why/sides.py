"""Each side's clues, reduced to one figure of each kind, and checked against the plain time."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ...worker.protocol import Clues, Operands, OperatorOperands, Operators, Primitive, Usage
from .profiles import NO_CALLS, Change, changes_between, without_overhead

_MOST_DISTORTION = 1.5
_MOST_DISAGREEMENT = 0.6  # It is a share of the added time.
_MOST_SAMPLED_OUTSIDE, _MOST_SLOWED_BY_SAMPLING = 1.25, 3
_LEAST_DEVIATIONS = 4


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
    def profile(self) -> Operators:
        rounds = self.clues.get("operators", [])
        return min(rounds, key=lambda it: it["us"], default=Operators(us=self.us, by_name={}))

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
        names = [operator, *reversed(self.profile["by_name"].get(operator, NO_CALLS)["callers"])]
        return next((known[name] for name in names if name in known), None)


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
    def profiles(self) -> tuple[Operators, Operators]:
        return without_overhead(self.base.profile, self.head.profile, (self.base.us, self.head.us))

    @property
    def made_up_us(self) -> float:
        """The profiler saw this much more added time than there is, and it may be anywhere."""
        return max(self.profiles[1]["us"] - self.profiles[0]["us"] - self.added_us, 0)

    @cached_property
    def all_changes(self) -> list[Change]:
        """The one that gained most time comes first. Only their counts can be trusted."""
        is_profiled = all(side.clues.get("operators") for side in self.both)
        return changes_between(*self.profiles) if is_profiled else []

    @cached_property
    def changes(self) -> list[Change]:
        """It is empty unless the profiler saw about the same slowdown as the plain calls."""
        old, new = (profile["us"] for profile in self.profiles)
        is_distorted = max(old / self.base.us, new / self.head.us) > _MOST_DISTORTION
        disagrees = abs(new - old - self.added_us) > _MOST_DISAGREEMENT * self.added_us
        # The profiler follows only the calling thread, and misses work that is handed to others.
        is_blind = any(
            side.usage["threads"] > 1 and side.usage["asleep_us"] > side.us / 2
            for side in self.both
        )
        return [] if is_distorted or disagrees or is_blind else self.all_changes

    def added_by(self, changes: Iterable[Change]) -> float:
        return sum(change.added_us for change in changes) - self.made_up_us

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
