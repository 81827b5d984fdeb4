"""A report, as saved and as returned to Python."""

import statistics
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator, with_config
from typing_extensions import TypedDict

from ..suite.case import params_key, with_variant
from ..suite.catalogue import Direction
from .displayed import Displayed
from .environment import Environment, Machine, StoredEnvironment, machine_in

if TYPE_CHECKING:
    import pandas

FORMAT = "opbench-report"
VERSION = 1
# It changes when timings stop being comparable with older ones. 2 to 64 belong to `own_method`.
METHOD = 1
WITH_COLLECTOR = 16

FAILURES = ("wrong", "error", "timeout")

Status = Literal["ok", "wrong", "error", "timeout", "skipped"]
Mode = Literal["eager", "jit", "compile"]
Check = Literal["passed", "failed", "unchecked"]
Time = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_ANY_CASE = BeforeValidator(lambda word: str(word).strip().lower())


def own_method(
    restores_inputs: bool,
    is_on_device: bool,
    stays_eager: bool,
    is_compiled_alone: bool,
    collects: bool,
    is_timed_by_library: bool,
) -> int | None:
    """The method of a result that is timed in another way than the rest of its report."""
    ways = restores_inputs + 2 * is_on_device + 4 * stays_eager + 8 * is_compiled_alone
    ways += WITH_COLLECTOR * collects + 32 * is_timed_by_library
    return 1 + ways if ways else None


class Record(BaseModel):
    """Fields that this version does not know are kept when they come from a file, and only then."""

    model_config = ConfigDict(extra="allow", defer_build=True)
    # Users' programs may call a public class with everything that they read from a file.
    is_public: ClassVar[bool] = False

    if not TYPE_CHECKING:

        def __new__(cls, /, **fields):
            if not cls.is_public and (unknown := fields.keys() - cls.model_fields.keys()):
                raise TypeError(f"{cls.__name__} has no field {min(unknown)!r}")
            return super().__new__(cls)


@with_config(ConfigDict(extra="allow"))
class StoredRequest(TypedDict, total=False):
    """What `--resume` needs to run again."""

    paths: list[str]
    options: dict[str, Any]  # Only those that differ from the defaults are kept.
    shards: int  # A cluster cut the suite into this many.


class ProcessSamples(Record):
    calls: int = Field(ge=1)
    us: list[Time]
    mean_us: Time | None = None  # over every call made, so rare slow ones count
    metrics: dict[str, float] = Field(default_factory=dict)  # Each is a median, for one call.


class Caution(Record):
    kind: str  # docs/formats.md lists them.
    text: str


class CompileEvent(Record):
    """A graph break, which has a `reason`, or a recompile, which has a `guard`."""

    file: str
    line: int
    code: str = ""
    function: str = ""
    reason: str | None = None
    kind: str | None = None  # Torch's name for such breaks.
    guard: str | None = None
    caller: dict[str, Any] | None = None
    call: int = 0  # The call of the case in which it came, from 0.


class Compilation(Record):
    """What torch.compile did in a case's first `calls`. None stands for unknown."""

    graphs: int | None = None
    breaks: list[CompileEvent] | None = None
    recompiles: list[CompileEvent] | None = None
    fell_back: bool | None = None
    fallback: CompileEvent | None = None
    functions: list[str] | None = None
    calls: int = 1
    seconds: Time | None = None

    def count_of(self, what: str) -> int | None:
        found: list[CompileEvent] | int | None = getattr(self, what)
        return len(found) if isinstance(found, list) else found


class Identified(Record):
    """The fields that say what was measured."""

    operator: str
    name: str
    params: dict[str, Any] = Field(default_factory=dict)
    variant: str
    direction: Annotated[Direction, _ANY_CASE] = "forward"
    mode: Annotated[Mode, _ANY_CASE] = "eager"
    threads: int | None = None
    count: int | None = Field(default=None, ge=0)  # A recorded model makes the call this often.
    module: str | None = None  # This part of the model makes the call.
    is_whole_model: bool = False  # It is the model itself, beside its recorded calls.

    @property
    def case_key(self) -> tuple[Any, ...]:
        """It is equal for all variants of one case."""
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
    group: str | None = None  # This and the next are what a pytest test gave its fixture.
    extra_info: dict[str, Any] = Field(default_factory=dict)
    ran: dict[str, Any] = Field(default_factory=dict)
    inputs: dict[str, dict[str, Any]] = Field(default_factory=dict)
    bytes_moved: int | None = None
    flops: int | None = Field(default=None, ge=0)
    limit_us: Time | None = None  # the best time of a kernel that only moves those bytes
    peak_bytes: int | None = Field(default=None, ge=0)
    compile_seconds: Time | None = None
    compilation: Compilation | None = None
    machine: Machine | None = None  # in a merged report; otherwise it is the environment's
    imported: bool = False  # from another tool's file, where the name is all that is certain
    warnings: list[Caution] = Field(default_factory=list)
    changed_inputs: list[str] = Field(default_factory=list)
    left_out: list[str] = Field(default_factory=list)  # Checks that could not be made, and why.
    is_import_failure: bool = False  # It stands for a file that could not be imported.
    collects: bool | None = None  # Whether it sets the garbage collector off, if that is known.
    method: int | None = None  # It is set only if it is not the report's.
    model_us: Time | None = None  # The whole model took this long when this call was recorded.
    detail: str | None = None
    samples: list[ProcessSamples] = Field(default_factory=list)

    def has_warning(self, *kinds: str) -> bool:
        return any(each.kind in kinds for each in self.warnings)

    @property
    def may_be_wrong(self) -> bool:
        """Its check leaves so much doubt that it must not be called faster than a rival."""
        return self.has_warning("weak_inputs", "side_effects")

    @model_validator(mode="after")
    def _summarize(self) -> Self:
        if self.best_us is None or self.median_us is None:
            times = [us for process in self.samples for us in process.us]
            if times:
                self.best_us, self.median_us = min(times), statistics.median(times)
            elif self.status == "ok":
                raise ValueError("the result is ok but has no times")
        return self

    @property
    def case_key(self) -> tuple[Any, ...]:
        return (*super().case_key, self.name) if self.imported else super().case_key

    @property
    def series_key(self) -> tuple[Any, ...]:
        """It is equal for one case at all its thread counts."""
        return self.operator, self.name, self.direction, self.mode

    def shown_name(self, is_alone: bool = False) -> str:
        """Its name in operator_benchmark's formats, which know nothing of variants."""
        is_only = is_alone if self.only_variant is None else self.only_variant
        return (
            self.name
            if is_only or self.variant == "torch"
            else with_variant(self.name, self.variant)
        )

    def without_samples(self) -> "Result":
        """What the tables need of it, in little memory."""
        samples = [process.model_copy(update={"us": []}) for process in self.samples]
        return self.model_copy(update={"samples": samples, "inputs": {}, "detail": None})


class Shards(Record):
    """Which parts of a suite a report or comparison holds."""

    of: int = Field(ge=1)
    numbers: list[int]
    unfinished: list[int] = Field(default_factory=list)  # among them, in a merged file
    suite: str  # a fingerprint of all the cases
    is_merged: bool = False

    def missing(self) -> str | None:
        """A sentence that names the shards that the file lacks, if it lacks any."""
        absent = sorted(set(range(1, self.of + 1)) - set(self.numbers))
        shown = [f"{number}/{self.of}" for number in absent[:20]]
        more = ", ..." if len(absent) > len(shown) else ""
        return f"missing shards: {', '.join(shown)}{more}" if absent else None


class Report(Displayed, Record):
    is_public = True

    format: str = FORMAT
    version: int = VERSION
    method: int | None = METHOD
    complete: bool = True
    tag: str = "short"
    baseline: str | None = None  # Speed-ups are over this variant, and not torch or the reference.
    environment: StoredEnvironment = Field(default_factory=lambda: Environment())
    notes: list[str] = Field(default_factory=list)
    request: StoredRequest | None = None
    shards: Shards | None = None
    results: list[Result] = Field(default_factory=list)

    def cpu_of(self, result: Result) -> str | None:
        return (result.machine or self.environment).get("cpu")

    def results_with_machines(self) -> list[Result]:
        """The results, ready to share a file with those of another machine."""
        own = machine_in(self.environment)
        return [each.model_copy(update={"machine": each.machine or own}) for each in self.results]

    def to_frame(self) -> "pandas.DataFrame":
        """One row per result, with the columns of the CSV format."""
        import pandas

        from .rows import COLUMNS, result_rows

        return pandas.DataFrame(result_rows(self), columns=COLUMNS)
