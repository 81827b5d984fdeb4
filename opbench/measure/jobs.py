"""A job is one variant of one case on one side, with all that has been found out about it."""

import itertools
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..analysis.compilations import fallback_in
from ..analysis.stability import instability
from ..report.model import (
    Caution,
    Check,
    Compilation,
    Identified,
    ProcessSamples,
    Result,
    Status,
    own_method,
)
from ..suite.case import Case
from ..suite.catalogue import Recorded
from ..worker import protocol
from .process import Failure
from .settings import Settings

_UNPREPARED = protocol.Prepared(
    inputs={}, ran={}, bytes_moved=None, flops=None, compile_seconds=None, threads_wanted=None
)

_SPARE_CALLS = 5  # --use-compile makes some calls of its own before the first.
_numbers = itertools.count()


@dataclass
class Series:
    """One process's samples of one job."""

    calls: int
    lead_in: bool
    us: list[float] = field(default_factory=list)
    every_call_us: list[float] = field(default_factory=list)
    metrics: dict[str, list[float]] = field(default_factory=dict)

    def add(self, sample: protocol.Sample) -> None:
        self.us.append(sample["us"])
        self.every_call_us.append(sample["every_call_us"])
        for name, value in sample["metrics"].items():
            self.metrics.setdefault(name, []).append(value)

    def to_record(self) -> ProcessSamples:
        return ProcessSamples(
            calls=self.calls,
            us=[_rounded(us) for us in self.us],
            mean_us=_rounded(statistics.fmean(self.every_call_us)),
            metrics={name: _rounded(statistics.median(own)) for name, own in self.metrics.items()},
        )


@dataclass(eq=False)
class Job:
    case: Case
    variant: str | None  # None stands for the loop that measures the case's bandwidth limit.
    number: int = field(default_factory=lambda: next(_numbers))
    status: Status = "ok"
    reason: str | None = None
    check: Check = "unchecked"
    examined: protocol.Examined | None = None
    cautions: list[protocol.Caution] = field(default_factory=list)  # From its checks.
    has_compiled_in_a_sample: bool = False
    collects: bool | None = None  # It sets the garbage collector off, which is then timed too.
    is_bound_by_launches: bool = False
    is_reexamined: bool = False
    restores: bool = False  # The inputs that it changes are put back before each call.
    input_digests: dict[str, int | None] = field(default_factory=dict)
    seconds: float = 0  # Workers have spent this long on it.
    detail: str = ""
    printed: str = ""
    prepared: protocol.Prepared | None = None
    test_outcome: protocol.TestOutcome | None = None
    peak_bytes: int | None = None
    has_failed_peak: bool = False
    limit_us: float | None = None
    call_us: float = 0  # the warm-up's estimate
    effort: float = 1  # multiplies its samples
    lifetime: int = 1  # the fewest calls before it is set up again
    set_up_seconds: float = math.inf
    series: list[Series] = field(default_factory=list)

    @property
    def is_alive(self) -> bool:
        return self.status == "ok"

    @property
    def changed_inputs(self) -> list[str]:
        return self.examined["changed"] if self.examined else []

    @property
    def compilation(self) -> Compilation | None:
        found = self.examined and self.examined["compilation"]
        return Compilation.model_validate(found) if found else None

    @property
    def calls_to_settle(self) -> int:
        """After so many, it has compiled all that it was seen to."""
        if not (found := self.compilation):
            return 0
        events = [*(found.breaks or []), *(found.recompiles or [])]
        return _SPARE_CALLS + max((event.call for event in events), default=0)

    @property
    def is_on_device(self) -> bool:
        return self.prepared is not None and "gpu" in self.prepared["ran"]

    @property
    def best_us(self) -> float | None:
        return min((_rounded(min(series.us)) for series in self.series), default=None)

    def fail(self, failure: Failure) -> None:
        self.status, self.reason, self.detail = failure.status, failure.reason, failure.detail
        self.series, self.peak_bytes = [], None

    def identified(self, settings: Settings) -> Identified:
        assert self.variant is not None
        recorded = self.case.recorded or Recorded()
        return Identified(
            operator=self.case.operator.name,
            name=self.case.name,
            params=self.case.params,
            variant=self.case.label_of(self.variant),
            direction=self.case.direction,
            mode=settings.mode,
            threads=self.case.threads or settings.threads,
            count=recorded.times,
            module=recorded.module,
            is_whole_model=recorded.is_whole_model,
        )

    def to_result(self, settings: Settings) -> Result:
        prepared = self.prepared or _UNPREPARED
        is_compiled = prepared["compile_seconds"] is not None
        stays_eager = settings.mode != "eager" and bool(self.prepared) and not is_compiled
        compilation = self.compilation
        seconds = prepared["compile_seconds"] or (compilation.seconds if compilation else None)
        # Under --use-compile, only code that Dynamo meets more than once can feel other cases.
        is_alone = bool(
            compilation
            and (settings.mode == "eager" or compilation.breaks or compilation.recompiles)
        )
        result = Result(
            **vars(self.identified(settings)),
            status=self.status,
            reason=self.reason,
            check=self.check,
            samples=[series.to_record() for series in self.series],
            tags=list(self.case.tags),
            threshold=self.case.threshold,
            only_variant=len(self.case.operator.variants) == 1,
            detail=self.detail or None,
            peak_bytes=self.peak_bytes,
            limit_us=self.limit_us,
            inputs={name: dict(facts) for name, facts in prepared["inputs"].items()},
            ran=prepared["ran"],
            bytes_moved=prepared["bytes_moved"],
            flops=prepared["flops"],
            compile_seconds=seconds,
            compilation=compilation,
            method=own_method(
                self.restores,
                self.is_on_device,
                stays_eager,
                is_alone,
                bool(self.collects),
                "timed_by" in prepared["ran"],
            ),
            collects=self.collects,
            changed_inputs=self.changed_inputs,
            left_out=self.examined["left_out"] if self.examined else [],
        )
        if (recorded := self.case.recorded) and recorded.model_threads == result.threads:
            result.model_us = recorded.model_us
        if outcome := self.test_outcome:
            result.group, result.extra_info = outcome["group"], outcome["extra_info"]
            result.check = "failed" if self.status == "wrong" else result.check
        result.warnings = list(self._warnings(result)) if self.is_alive else []
        return result

    def _warnings(self, result: Result) -> Iterator[Caution]:
        yield from (Caution(**each) for each in self.cautions)
        if text := instability(result):
            yield Caution(kind="unstable", text=text)
        if result.compilation and (fallback := result.compilation.fallback):
            yield Caution(kind="compile", text=f"it {fallback_in(fallback)}")
        if self.has_compiled_in_a_sample:
            text = "it compiled while it was timed; raise --warmup-iterations to leave that out"
            yield Caution(kind="compile", text=text)
        if self.is_bound_by_launches:
            text = "it is bound by launches, or waits inside the call; its kernels may take less"
            yield Caution(kind="launches", text=text)
        if self.restores:
            yield Caution(
                kind="inputs",
                text=f"it changes {', '.join(self.changed_inputs)}, which would change its time, "
                "so each call is timed on the input that setup made",
            )
        if wanted := (self.prepared or _UNPREPARED)["threads_wanted"]:
            yield Caution(
                kind="threads",
                text=f"it sets torch's threads to {wanted}, but is timed with {result.threads}; "
                f"to change that, give --threads {wanted}",
            )


def _rounded(us: float) -> float:
    return float(f"{us:.6g}")
