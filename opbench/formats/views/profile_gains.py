"""What a profile's variants gain or lose. Only times taken without the profiler count here."""

from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.stability import instability
from ...analysis.standings import Standing, standings
from ...model_parts import ALONE, CHOOSING, FUSED, HARDSWISH, REPLACED, WHOLE_MODEL
from ...report.model import Result
from ...report.profile import Profile
from ...report.speedups import baselines_in
from .grid import show_change, show_interval, show_time


class Gain(NamedTuple):
    """One part of the model, on one variant."""

    part: str
    calls: int
    result: Result
    baseline: Result
    standing: Standing | None  # It is None if either of the two has no time.

    @property
    def saved_us(self) -> float:
        """It is negative for a loss."""
        times = (self.baseline.best_us or 0) - (self.result.best_us or 0)
        return times if self.standing else 0

    @property
    def doubt(self) -> str | None:
        """Why even the direction of the change is unsure."""
        if not (self.standing and self.standing.low and self.standing.high):
            return "an interval needs two processes"
        if instability(self.result) or instability(self.baseline):
            return "the times were unstable"
        if self.standing.low <= 1 <= self.standing.high:
            return f"the interval is {show_interval(self.standing.low, self.standing.high)}"
        return None


def gains(profile: Profile) -> dict[str, list[Gain]]:
    """For each variant but the baseline: the two sums, and then the parts by time gained or lost.

    No call counts in two parts, so the calls that a hardswish fuses have no part of their own.
    """
    whole = _results_of(profile, WHOLE_MODEL)
    if not whole:
        return {}
    usual = (each.variant for each in baselines_in(whole.values(), None))
    chosen = profile.baseline or ("torch" if "torch" in whole else next(usual, next(iter(whole))))
    judged = standings(profile.model_copy(update={"baseline": chosen}))
    standing_of = {id(each.result): each for each in judged}

    def of_parts(variant: str, parts: list[str]) -> Iterator[Gain]:
        for part in parts:
            results = _results_of(profile, part)
            if variant in results and chosen in results:
                own, calls = results[variant], profile.calls.get(part, 1)
                yield Gain(part, calls, own, results[chosen], standing_of.get(id(own)))

    unused = [CHOOSING] if chooses_later(profile) else []
    ranked = [part for part in _separate_parts(profile) if part not in unused]
    return {
        variant: [
            *of_parts(variant, [WHOLE_MODEL, REPLACED]),
            *sorted(of_parts(variant, ranked), key=lambda each: -abs(each.saved_us)),
            *of_parts(variant, unused),
        ]
        for variant in whole
        if variant != chosen
    }


def headlines(profile: Profile) -> list[str]:
    """The answer, with a sentence or two for each variant."""
    if found := gains(profile):
        return [_verdict(profile.model, own[0]) for own in found.values() if own]
    return [_time_of(profile.model, each) for each in _results_of(profile, WHOLE_MODEL).values()]


def chooses_later(profile: Profile) -> bool:
    """Whether the observers' search was timed although the model leaves it to `convert`."""
    calls = profile.calls
    timed = sum(n for part, n in calls.items() if part != REPLACED and not part.endswith(ALONE))
    in_the_model = timed - len(FUSED) * calls.get(HARDSWISH, 0)
    return CHOOSING in calls and in_the_model > calls.get(REPLACED, 0)


def untimed_parts(profile: Profile) -> list[str]:
    """Early profiles timed an operator's unfused calls only together with its fused ones."""
    calls = profile.calls
    fused = calls.get(HARDSWISH, 0)
    return [it for it in FUSED if 0 < fused < calls.get(it, 0) and it + ALONE not in calls]


def _separate_parts(profile: Profile) -> list[str]:
    overlapping = (REPLACED, *FUSED) if HARDSWISH in profile.calls else (REPLACED,)
    return [part for part in profile.calls if part not in overlapping]


def _results_of(profile: Profile, part: str) -> dict[str, Result]:
    return {each.variant: each for each in profile.results if each.params.get("part") == part}


def _verdict(model: str, gain: Gain) -> str:
    own, baseline = gain.result, gain.baseline
    if not gain.standing:
        return _without_time(model, baseline if own.status == "ok" else own)
    change = show_change(gain.standing.ratio)
    link = "as" if change == "as fast" else "than"
    times = f"{show_time(own.best_us)} against {show_time(baseline.best_us)}"
    certainty = (
        f"That is inconclusive: {gain.doubt}"
        if gain.doubt
        else f"The interval is {show_interval(gain.standing.low, gain.standing.high)}"
    )
    return (
        f"{model} is {change} on {own.variant} {link} on {baseline.variant}: {times}. {certainty}."
    )


def _time_of(model: str, result: Result) -> str:
    if result.status != "ok":
        return _without_time(model, result)
    caution = f" That time is {why}." if (why := instability(result)) else ""
    return f"{model} takes {show_time(result.best_us)} on {result.variant}.{caution}"


def _without_time(model: str, result: Result) -> str:
    return f"{model} has no time on {result.variant}: {result.status}: {result.reason}"
