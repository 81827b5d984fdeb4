"""The outcome of `compare` and `gate`."""

import statistics
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from pydantic import Field, computed_field

from .. import exit_codes
from .displayed import Displayed
from .environment import Environment, StoredEnvironment
from .model import Identified, Record, Result, Shards

if TYPE_CHECKING:
    import pandas

# Worst first.
Verdict = Literal["failed", "slower", "inconclusive", "missing", "same", "faster", "new"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

TIME = "time"

_ALL_NEW = (
    "no case in common, as every case is new; "
    "a change that adds the first benchmarks has nothing to be judged against, but later ones do"
)
_MOST_DOUBTS_NAMED = 10
_DOUBTS = {
    "slower": ("is probably slower", "to settle it, run:"),
    "skipped": ("is skipped by head alone", "--allow-skips accepts that"),
    "side_effects": ("leaves other values in an input", "--allow-different-output accepts that"),
}


class Cause(Record):
    """One difference between the sides that accounts for a slowdown."""

    kind: str  # docs/formats.md lists them.
    text: str


class Judgement(Record):
    """The verdict on one metric. "slower" means that it grew, and "faster" that it shrank."""

    metric: str
    unit: str
    before: int | float | None
    after: int | float | None
    verdict: Verdict
    threshold: float | None = None
    low: float | None = None  # These two bound the ratio, where the metric is noisy.
    high: float | None = None


class Remark(Record):
    """One thing to say of a row. `views/reasons.py` has the words for each kind."""

    kind: str
    facts: dict[str, Any] = Field(default_factory=dict)


def remark(kind: str, **facts: Any) -> Remark:
    return Remark(kind=kind, facts=facts)


class Doubt(NamedTuple):
    """A reason why a comparison cannot pass."""

    text: str
    command: str = ""


class Row(Identified):
    before_us: float | None = None
    after_us: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    threshold: float | None = None
    verdict: Verdict  # That of its time, unless another metric has regressed.
    reason: str = ""  # Its remarks, in words.
    host: str | None = None  # Set in a merged comparison.
    # What keeps a gate from passing, although the case is not slower.
    doubt: Literal["slower", "skipped", "side_effects"] | None = None
    command: str | None = None  # The command that gates this case alone.
    why: list[Cause] = Field(default_factory=list)  # The likeliest comes first.
    before_peak_bytes: int | None = None  # These three follow from the judgements.
    after_peak_bytes: int | None = None
    is_memory_regression: bool = False
    is_minor: bool = False  # A recorded call that is too small a part of its model to fail a gate.
    before_count: int | None = None  # How often base's model makes the call.
    same_cause_as: str | None = None  # The name of the row that stands for this one's finding.
    judgements: list[Judgement] = Field(default_factory=list)
    remarks: list[Remark] = Field(default_factory=list)

    @property
    def regressions(self) -> list[Judgement]:
        """The metrics other than time that have grown too much."""
        return [it for it in self.judgements if it.metric != TIME and it.verdict == "slower"]

    def has_remark(self, kind: str) -> bool:
        return any(each.kind == kind for each in self.remarks)

    def add(self, judgement: Judgement) -> None:
        self.judgements.append(judgement)
        if judgement.metric == "peak_memory":
            peaks = (judgement.before, judgement.after)
            self.before_peak_bytes, self.after_peak_bytes = (round(it or 0) for it in peaks)
        if judgement in self.regressions and self.verdict != "failed":
            self.verdict, self.doubt = "slower", None
            self.is_memory_regression |= judgement.unit == "bytes"


class Pass(Record):
    """One round of a gate, in fresh processes. The first screens, and the others confirm."""

    cases: int
    seconds: float


class Origin(Record):
    """One side of a comparison."""

    label: str
    environment: StoredEnvironment = Field(default_factory=lambda: Environment())
    results: list[Result] = Field(default_factory=list, exclude=True, repr=False)  # for charts


class Comparison(Displayed, Record):
    is_public = True

    format: str = "opbench-comparison"
    version: int = 1
    before: Origin
    after: Origin
    complete: bool = True  # A gate that was interrupted is not.
    strict: bool = False
    threshold: float | None = None
    flags: dict[str, Any] | None = None  # These are a gate's flags for measuring.
    differences: dict[str, tuple[Any, Any]] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)
    obstacles: list[str] = Field(default_factory=list)  # each keeps it from passing
    shards: Shards | None = None
    passes: list[Pass] = Field(default_factory=list)
    # The time of plain Python under head's interpreter over base's, if they differ in speed.
    interpreter_ratio: float | None = None
    rows: list[Row]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def geometric_mean(self) -> float | None:
        """It decides nothing, since gains on some cases do not excuse losses on others."""
        ratios = [row.ratio for row in self.rows if row.ratio]
        return statistics.geometric_mean(ratios) if ratios else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        counts = self.deciding_counts()
        if counts["failed"]:
            return exit_codes.FAILED
        if counts["slower"]:
            return exit_codes.REGRESSION
        return exit_codes.UNDECIDED if self.why_undecided() else exit_codes.OK

    def counts(self) -> Counter[Verdict]:
        return Counter(row.verdict for row in self.rows)

    def deciding_counts(self) -> Counter[Verdict]:
        """It leaves out minor calls, and calls that a model which was judged no longer makes."""
        has_model = any(row.is_whole_model and row.ratio for row in self.rows)
        return Counter(
            row.verdict
            for row in self.rows
            if not row.is_minor and not (has_model and row.count and row.verdict == "missing")
        )

    def why_undecided(self) -> list[str]:
        return [" ".join(filter(None, each)) for each in self.doubts()]

    def doubts(self) -> list[Doubt]:
        counts, reasons = self.counts(), list(self.obstacles)
        # A shard may hold nothing to judge, although the suite does.
        is_whole = not self.shards or len(self.shards.numbers) == self.shards.of
        if is_whole and not any(counts[each] for each in ("same", "faster", "slower", "failed")):
            unmatched = _ALL_NEW if set(counts) == {"new"} else "no case in common"
            reasons.append("every case is inconclusive" if counts["inconclusive"] else unmatched)
        elif self.strict and self.deciding_counts().keys() & {"inconclusive", "missing"}:
            reasons.append("--strict allows no inconclusive or missing case")
        unsure = (
            it.metric
            for row in self.rows
            for it in row.judgements[1:]
            if it.verdict == "inconclusive"
        )
        if self.strict:
            reasons += [f"--strict allows no inconclusive {name}" for name in dict.fromkeys(unsure)]
        return [*map(Doubt, reasons), *_doubts(self.rows)]

    def to_frame(self) -> "pandas.DataFrame":
        """One row per case and variant, worst first."""
        import pandas

        from .rows import verdict_columns, verdict_rows

        return pandas.DataFrame(verdict_rows(self), columns=verdict_columns(self))


def _doubts(rows: list[Row]) -> Iterator[Doubt]:
    for doubt, (what, remedy) in _DOUBTS.items():
        own = [row for row in rows if row.doubt == doubt]
        for row in own[:_MOST_DOUBTS_NAMED]:
            yield Doubt(f"{row.name} [{row.variant}] {what}; {remedy}", row.command or "")
        if more := len(own[_MOST_DOUBTS_NAMED:]):
            yield Doubt(f"each of {more:,} more {what}")


def worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (VERDICTS.index(row.verdict), -(row.ratio or 0)))
