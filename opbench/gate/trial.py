"""One variant of one case in a gate: its samples from both sides, and its standing."""

from dataclasses import dataclass, field, replace

from ..analysis.matching import row_for, settled_without_timing, was_attempted
from ..analysis.paired import (
    PAIRS_PER_LOOK,
    Evidence,
    ProcessPair,
    hints_at_rare_calls,
    summarize_pair,
    weigh_in_stages,
)
from ..measure.jobs import Job, Series
from ..measure.sampler import Slot
from ..measure.settings import Settings
from ..report.comparison import Row
from ..report.model import Result

_EFFORT_FOR_RARE_CALLS = 3
_LONG_LIFETIME = 100


@dataclass(eq=False)
class Trial:
    slot: Slot
    settings: Settings
    default_threshold: float
    series: tuple[list[Series], list[Series]] = field(default_factory=lambda: ([], []))
    pairs: list[ProcessPair] = field(default_factory=list)
    evidence: Evidence | None = None

    @property
    def threshold(self) -> float:
        """Base's, so that a change cannot widen its own."""
        own = self.slot[0].case.threshold if self.slot[0] else None
        return self.default_threshold if own is None else own

    @property
    def looks_slower(self) -> bool:
        return self.evidence is not None and self.evidence.interval.ratio > 1 + self.threshold

    def plan_next_pass(self) -> None:
        """A rare slow call shows only over many calls, perhaps only of one instance."""
        is_rare = bool(self.pairs) and hints_at_rare_calls(self.pairs, self.threshold)
        for job in filter(None, self.slot):
            job.effort = _EFFORT_FOR_RARE_CALLS if is_rare else 1
            job.lifetime = _LONG_LIFETIME if is_rare or not self.pairs else 1

    def collect(self, low_tail: float) -> None:
        """Takes in the processes that have just been sampled, and weighs the evidence again."""
        for job, kept in zip(self.slot, self.series, strict=True):
            kept += job.series if job else []
        base, head = self.results()
        if base is None or settled_without_timing(base, head):
            self.evidence = None
            return
        self.pairs += map(summarize_pair, *(job.series for job in self.slot if job))
        self.evidence = weigh_in_stages(self.pairs, self.threshold, low_tail)

    def results(self) -> list[Result | None]:
        return [self._result(*side) for side in zip(self.slot, self.series, strict=True)]

    def row(self) -> Row | None:
        base, head = self.results()
        if not was_attempted((base, head)):
            return None
        if base is None or self.evidence is None:
            return settled_without_timing(base, head)
        found = self.evidence
        if found.verdict != "same" and len(self.pairs) <= PAIRS_PER_LOOK:  # after an interruption
            found = found._replace(verdict="inconclusive", reason="screened, but not confirmed")
        return row_for(
            base,
            head,
            found.verdict,
            f"{found.reason} ({len(self.pairs)} process pairs)",
            found.interval,
            before_us=found.before_us,
            after_us=found.before_us * found.interval.ratio,
            threshold=self.threshold,
        )

    def _result(self, job: Job | None, series: list[Series]) -> Result | None:
        if job is None:
            return None
        return replace(job, series=series if job.is_alive else []).to_result(self.settings)
