"""A report, as saved and as returned to Python. Fields that this version does not know are kept."""

import statistics
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..suite.case import params_key

if TYPE_CHECKING:
    import pandas

FORMAT = "opbench-report"
VERSION = 1
METHOD = 1  # changes when timings stop being comparable with older ones

FAILURES = ("wrong", "error", "timeout")

Status = Literal["ok", "wrong", "error", "timeout", "skipped"]
Check = Literal["passed", "failed", "unchecked"]
Time = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_ANY_CASE = BeforeValidator(lambda word: str(word).strip().lower())


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)


class ProcessSamples(Record):
    calls: int = Field(ge=1)
    us: list[Time]
    mean_us: Time | None = None  # over every call made, so rare slow ones count


class Identified(Record):
    """The fields that say what was measured."""

    operator: str
    name: str
    params: dict[str, Any] = Field(default_factory=dict)
    variant: str
    direction: Annotated[Literal["forward", "backward"], _ANY_CASE] = "forward"
    mode: Annotated[Literal["eager", "jit", "compile"], _ANY_CASE] = "eager"
    threads: int | None = None

    @property
    def case_key(self) -> tuple[Any, ...]:
        """Equal for all variants of one case."""
        return self.operator, params_key(self.params), self.direction, self.mode, self.threads

    @property
    def identity(self) -> tuple[Any, ...]:
        return *self.case_key, self.variant


class Result(Identified):
    status: Status = "ok"
    reason: str | None = None
    check: Check = "unchecked"
    best_us: Time | None = None
    median_us: Time | None = None
    tags: list[str] = Field(default_factory=list)
    threshold: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    only_variant: bool | None = None
    ran: dict[str, Any] = Field(default_factory=dict)
    inputs: dict[str, dict[str, Any]] = Field(default_factory=dict)
    bytes_moved: int | None = None
    limit_us: Time | None = None  # the best time of a kernel that only moves those bytes
    detail: str | None = None
    samples: list[ProcessSamples] = Field(default_factory=list)

    @model_validator(mode="after")
    def _summarize(self) -> Self:
        if self.best_us is None or self.median_us is None:
            times = [us for process in self.samples for us in process.us]
            if times:
                self.best_us, self.median_us = min(times), statistics.median(times)
            elif self.status == "ok":
                raise ValueError("the result is ok but has no times")
        return self

    def without_samples(self) -> "Result":
        return self.model_copy(update={"samples": [], "inputs": {}, "detail": None})


class Report(Record):
    format: str = FORMAT
    version: int = VERSION
    method: int | None = METHOD
    complete: bool = True
    tag: str = "short"
    environment: dict[str, Any] = Field(default_factory=dict)
    results: list[Result] = Field(default_factory=list)

    def to_frame(self) -> "pandas.DataFrame":
        """One row per result, with the columns of the CSV format."""
        import pandas

        from .rows import COLUMNS, result_rows

        return pandas.DataFrame(result_rows(self.results), columns=COLUMNS)
