"""Two sides' operators, set against each other."""

from typing import NamedTuple

from ...worker.protocol import Operators, OperatorTime

NO_CALLS = OperatorTime(calls=0, self_us=0, total_us=0, callers=[])

_MOST_US_FOR_AN_EVENT = 4.0  # The profiler may add this much to each operator that it records.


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


def changes_between(base: Operators, head: Operators) -> list[Change]:
    old, new = base["by_name"], head["by_name"]
    found = (Change(it, old.get(it, NO_CALLS), new.get(it, NO_CALLS)) for it in old | new)
    return sorted(found, key=lambda it: -it.added_us)


def without_overhead(
    base: Operators, head: Operators, plain_us: tuple[float, float]
) -> tuple[Operators, Operators]:
    """Takes away what recording each event costs, as the plain calls show it."""
    events = [_events_in(base), _events_in(head)]
    costs = [
        min(max(profile["us"] - us, 0) / (count or 1), _MOST_US_FOR_AN_EVENT)
        for profile, us, count in zip((base, head), plain_us, events, strict=True)
    ]
    # With about as many events, a higher cost on one side is noise, and must stay in sight.
    if max(events) < 2 * min(events):
        costs = [min(costs)] * 2
    return _less(base, costs[0]), _less(head, costs[1])


def _events_in(profile: Operators) -> int:
    return sum(each["calls"] for each in profile["by_name"].values())


def _less(profile: Operators, us_for_each: float) -> Operators:
    return {
        "us": profile["us"] - us_for_each * _events_in(profile),
        "by_name": {
            name: {**each, "self_us": max(each["self_us"] - us_for_each * each["calls"], 0)}
            for name, each in profile["by_name"].items()
        },
    }
