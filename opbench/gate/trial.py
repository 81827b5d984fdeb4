"""One variant of one case in a gate: its samples from both sides, and its row."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from ..analysis.compilations import Differences, compilation_differences
from ..analysis.matching import row_for, settled_without_timing, was_attempted
from ..analysis.paired import ProcessPair, summarize_pair
from ..analysis.sequential import EFFORT_FOR_RARE_CALLS, Evidence
from ..measure.jobs import Job, Series
from ..measure.sampler import Slot
from ..measure.settings import Settings
from ..report.comparison import Cause, Judgement, Row, remark
from ..report.model import Result
from ..suite.case import Case
from ..worker.protocol import Checked
from .policy import Policy

_LONG_LIFETIME = 100
_LEAST_SHARE = 0.5
# A call with less of its model's time than this is minor unless it is a third slower.
_SLIGHT_SHARE, _EFFORT_FOR_SLIGHT_CALLS = 0.03, 0.5


@dataclass(eq=False)
class Trial:
    slot: Slot
    settings: Settings
    policy: Policy
    series: tuple[list[Series], list[Series]] = field(default_factory=lambda: ([], []))
    outputs: Checked | None = None  # It says how head's output compared with base's.
    why: list[Cause] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)  # Of all metrics but time.
    other_causes: list[Cause] = field(default_factory=list)  # Of those metrics' regressions.
    _results: list[Result | None] | None = None

    @property
    def jobs(self) -> list[Job]:
        return [job for job in self.slot if job]

    @property
    def threshold(self) -> float:
        """Base's threshold counts, so that a change cannot widen its own."""
        own = self.slot[0].case.threshold if self.slot[0] else None
        return self.policy.threshold if own is None else own

    @property
    def is_timed_on_both_sides(self) -> bool:
        return self._settled() is None

    @property
    def compiled(self) -> Differences | None:
        """How the sides' use of torch.compile differs, if either uses it."""
        base, head = self.results()
        return (
            compilation_differences(base.compilation, head.compilation) if base and head else None
        )

    def collector_cause(self) -> Cause | None:
        """The samples themselves have timed the collector, so no probe is needed."""

        def added(values_of: Callable[[Series], list[float]]) -> float:
            means = [
                statistics.fmean(v for it in own for v in values_of(it)) for own in self.series
            ]
            return means[1] - means[0]

        in_collector, in_all = (
            added(lambda it: it.metrics["collector_us"]),
            added(lambda it: it.every_call_us),
        )
        if in_all <= 0 or (share := in_collector / in_all) < _LEAST_SHARE:
            return None
        part = f"about {min(round(share, 1), 1):.0%} of the added time"
        return Cause(kind="collector", text=f"Head spends {part} in Python's garbage collector.")

    def plan_pass(self, is_screening: bool, hints_at_rare_calls: bool) -> None:
        """A rare slow call shows only over many calls, perhaps only of one instance."""
        calls = [job.case.recorded for job in self.jobs]
        is_slight = all(it and not it.is_whole_model and it.share < _SLIGHT_SHARE for it in calls)
        effort = EFFORT_FOR_RARE_CALLS if hints_at_rare_calls else 1
        for job in self.jobs:
            job.effort = _EFFORT_FOR_SLIGHT_CALLS if is_slight else effort
            job.lifetime = _LONG_LIFETIME if hints_at_rare_calls or is_screening else 1
            job.seconds = 0

    def collect(self) -> None:
        """Takes in the processes that have just been sampled."""
        for job, kept in zip(self.slot, self.series, strict=True):
            kept += job.series if job else []
        self._results = None

    def take_outputs(self, verdict: Checked) -> None:
        self.outputs, self._results, head = verdict, None, self.jobs[1]
        known = [each["kind"] for each in head.cautions]
        head.cautions += [each for each in verdict["warnings"] if each["kind"] not in known]

    def new_pairs(self) -> list[ProcessPair]:
        return list(map(summarize_pair, *(job.series for job in self.jobs)))

    def results(self) -> list[Result | None]:
        if self._results is None:
            self._results = list(map(self._result, self.slot, self.series))
        return self._results

    def row(self, evidence: Evidence | None) -> Row | None:
        base, head = self.results()
        if not was_attempted((base, head)):
            return None
        if row := self._settled():
            is_skipped = base and head and (base.status, head.status) == ("ok", "skipped")
            row.doubt = "skipped" if is_skipped and not self.policy.allow_skips else None
            return row
        if evidence is None:
            return row_for(base, head, "inconclusive", [remark("not_reached")])
        differs = self.outputs and self.outputs["check"] == "failed"
        row = row_for(
            base,
            head,
            evidence.verdict,
            [*evidence.remarks, *([remark("output_may_differ")] if differs else [])],
            evidence.interval,
            before_us=evidence.before_us,
            after_us=evidence.before_us * evidence.interval.ratio,
            threshold=self.threshold,
            doubt="slower" if evidence.is_probably_slower else None,
        )
        if head and head.has_warning("side_effects") and not self.policy.allow_different_output:
            row.doubt = row.doubt or "side_effects"
        compiled, causes = self.compiled, self.other_causes + self.why
        is_judged = compiled and self.policy.compile_threshold is not None
        for judgement in [
            *(compiled.judgements() if compiled and is_judged else ()),
            *self.judgements,
        ]:
            row.add(judgement)
        if compiled and row.verdict == "slower":
            row.remarks = [each for each in row.remarks if each.kind != "compile_cause"]
            causes = compiled.causes() + causes
        row.why = sorted(causes, key=lambda it: it.kind == "unknown")
        return row

    def _settled(self) -> Row | None:
        """The row, if its verdict needs no statistics."""
        base, head = self.results()
        if row := settled_without_timing(base, head):
            return row
        is_different = self.outputs and self.outputs["check"] == "failed"
        if self.outputs and is_different and not self.policy.allow_different_output:
            grounds = [remark("output_differs", text=self.outputs["reason"])]
            return row_for(base, head, "failed", grounds)
        return None

    def _result(self, job: Job | None, series: list[Series]) -> Result | None:
        if job is None:
            return None
        return replace(job, series=series if job.is_alive else []).to_result(self.settings)


def slots_for(base: list[Case], head: list[Case]) -> Iterator[Slot]:
    sides = [{case.key: case for case in cases} for cases in (base, head)]
    for key in sides[0] | sides[1]:
        pair = [cases.get(key) for cases in sides]
        if pair[0] and pair[1]:  # Both then run the test that has base's parameters.
            pair[1] = replace(pair[1], fingerprint=pair[0].fingerprint)
        for variant in dict.fromkeys(name for case in pair if case for name in case.variants):
            yield tuple(Job(c, variant) if c and variant in c.variants else None for c in pair)
