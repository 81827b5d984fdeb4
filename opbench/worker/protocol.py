"""Messages between the controller and a worker: one JSON object per line, on their own pipes.

A request is one of the classes below, and its type argument is the type of the answer. Both hold
plain data only, so the two ends need not run the same Python.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar

from ..suite.case import CaseSpec, as_tuples
from ..suite.catalogue import ListedCases, OperatorSpec, Source

VERSION = 5

SAMPLE_US = 1000
# Left alone, glibc moves these limits with each block freed, so whether an output costs page
# faults would depend on which cases ran before.
ALLOCATOR_DEFAULTS = {
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
}
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

FORK_MESSAGE_BYTES = 2**17

Answer = TypeVar("Answer")
Restart = Literal["preloaded", "fresh"]  # What kind of process a fork wants in its place.
Mode = Literal["eager", "jit", "compile"]
Check = Literal["passed", "failed", "unchecked"]


class Imports(TypedDict):
    """Where a worker's modules come from. `Codebase` explains the fields."""

    library: list[str] | None
    root: str | None
    import_dirs: list[str]
    foreign: list[str]


class Duties(TypedDict):
    threads: int
    mode: Mode
    sweep_bytes: int
    imports: Imports


class Startup(Duties):
    """The worker's one command-line argument."""

    requests: int
    replies: int
    parent: int
    controller: list[str]
    serves_forks: bool  # `requests` is then a socket that takes a ForkOrder, or modules to import.


class ForkOrder(TypedDict):
    """Comes with the pipes for requests, replies and prints, and is answered by a pid."""

    config: Startup
    cwd: str
    variables: dict[str, str]


class Reply(TypedDict, total=False):
    """A reply has `ok`, `skip`, `restart`, or `error` with the fields after it."""

    ok: Any
    skip: str
    restart: Restart
    error: str
    traceback: str
    bad_input: str | None  # The message of an InputError.
    missing_module: str | None
    is_fatal: bool  # The process cannot be used again.


class Loaded(TypedDict):
    operators: list[OperatorSpec]
    listing: dict[str, str]  # The file of each class that lists its own cases.
    configs: str | None


class Provenance(TypedDict):
    versions: dict[str, str]
    imported_from: dict[str, str]
    cpu_capability: str | None
    variables: dict[str, str]
    leak: str | None


class ArrayFacts(TypedDict):
    dtype: str
    shape: list[int]
    strides: list[int]


class Prepared(TypedDict):
    inputs: dict[str, ArrayFacts]
    ran: dict[str, str]
    bytes_moved: int | None
    flops: int | None
    compile_seconds: float | None
    threads_wanted: int | None  # The benchmark set this count, and it was overridden.


class Caution(TypedDict):
    kind: str
    text: str


class Checked(TypedDict):
    check: Check
    reason: str | None
    warnings: list[Caution]


def passed(reason: str | None = None) -> Checked:
    return {"check": "passed", "reason": reason, "warnings": []}


def failed(reason: str) -> Checked:
    return {"check": "failed", "reason": reason, "warnings": []}


def unchecked(reason: str, *warnings: Caution) -> Checked:
    return {"check": "unchecked", "reason": reason, "warnings": list(warnings)}


def is_blamed(verdict: Checked) -> bool:
    kinds = [each["kind"] for each in verdict["warnings"]]
    return verdict["check"] == "failed" or "side_effects" in kinds


class Examined(Checked):
    digest: int | None  # A checksum of the first output.
    has_output: bool
    writes: dict[str, int | None]  # A checksum of each array of setup's that the call wrote to.
    written: dict[str, int | None]  # And of each before the call.
    changed: list[str]  # The inputs that a call changes.
    changes_its_time: bool
    is_spoiled: bool  # The job must be prepared again before it is timed.
    compilation: "Compilation | None"
    left_out: list[str]  # The checks that were not made, and why.


class Reexamined(TypedDict):
    fault: str | None
    side_effect: Caution | None
    left_out: list[str]
    has_decayed: bool  # Its inputs have become denormal, zero or not finite.


class Warmed(TypedDict):
    call_us: float
    collects: bool  # The garbage collector takes a part of its time.
    is_bound_by_launches: bool


class Kept(TypedDict):
    held: int  # Bytes, after setting up and a few calls.
    growth: int  # Bytes for each call.


class Sample(TypedDict):
    """Every figure is for one call."""

    us: float
    every_call_us: float  # It includes the untimed call, and leaves out waiting for a CPU.
    has_compiled: bool
    metrics: dict[str, float]  # Their names are the keys of `counters.COUNTERS`.


class TestOutcome(TypedDict):
    status: Literal["ok", "wrong", "error", "skipped"]
    reason: str | None
    detail: str
    group: str | None
    extra_info: dict[str, Any]


class ListedTests(ListedCases):
    broken: dict[str, str]  # These two give the reason for each file that was not collected.
    skipped: dict[str, str]
    deselected: int  # Benchmark tests that pytest's configuration left out.


# What the probes find. Every figure is for one call, and every time is in microseconds.

Instrument = Literal[
    "usage",
    "operators",
    "libraries",
    "onednn",
    "operands",
    "allocations",
    "lines",
    "flushing",
    "callers",
]

INTERPRETER = "Python"  # Among the libraries, it stands for the interpreter and its own modules.


class Place(TypedDict):
    """A line of the user's own code."""

    file: str
    line: int
    code: str


class GraphBreak(Place):
    function: str
    kind: str  # Torch's name for such breaks.
    reason: str
    call: int  # The call of the case in which it came, from 0.


class Recompile(Place):
    function: str
    guard: str
    caller: Place | None  # The line that called the compiled code, if that is another.
    call: int


class Compilation(TypedDict):
    """What torch.compile did in a case's first calls. None stands for what torch does not tell."""

    graphs: int | None
    breaks: list[GraphBreak] | None
    recompiles: list[Recompile] | None
    fell_back: bool | None
    fallback: GraphBreak | None  # Where and why it first gave up.
    functions: list[str] | None  # The user's that it traced.
    calls: int
    seconds: float


Tally = list[tuple[Place, int]]


class MemoryLines(TypedDict):
    bytes: dict[str, Tally]  # For each metric of memory, what each line allocated.
    ran: list[Place]


class Usage(TypedDict):
    """It is measured with no profiler on, so the other probes' times are checked against it."""

    us: float  # These three are of the fastest batch.
    asleep_us: float
    page_faults: float
    system_share: float  # This much of its CPU time went to the operating system.
    threads: int  # So many had a part in the work.
    busy_cpus: float  # It is the time that its threads ran or were ready to, over the wall time.
    fault_us: float  # One fault on a small page costs this much here.


class OperatorTime(TypedDict):
    calls: int
    self_us: float
    total_us: float
    callers: list[str]  # These enclose its longest call, the outermost first.


class Operators(TypedDict):
    us: float  # The whole call took this long under the profiler.
    by_name: dict[str, OperatorTime]


class Libraries(TypedDict):
    calls: int
    us: float  # It is their mean time while the timer ran.
    interval_us: float
    samples: dict[str, int]  # The calling thread was found this often in each file's code.


class Primitive(TypedDict):
    implementations: list[str]
    calls: int
    us: float


class OperatorOperands(TypedDict):
    dtype: str | None  # It is the widest floating-point type that goes in or comes out.
    elements: int
    scattered: int  # So many of its inputs are not contiguous.


class Operands(TypedDict):
    denormal: int
    non_finite: int
    by_operator: dict[str, OperatorOperands]


class Allocations(TypedDict):
    peak_bytes: int
    count: int  # Only torch's are counted in these two.
    total_bytes: int


class Flushing(TypedDict):
    us: float
    flushed_us: float  # It is the time when denormal numbers are treated as zero.


class Clues(TypedDict, total=False):
    """One side's findings, with one for each time that the instrument was used."""

    usage: list[Usage]
    operators: list[Operators]
    libraries: list[Libraries]
    onednn: list[dict[str, Primitive]]
    operands: list[Operands]
    allocations: list[Allocations]
    lines: list[dict[str, int]]  # These count the lines that each Python function ran.
    callers: list[Tally]  # The lines that were run at and below each of the user's.
    flushing: list[Flushing]


class Request(Generic[Answer]):
    pass


@dataclass
class Load(Request[Loaded]):
    source: Source

    def __post_init__(self) -> None:
        """JSON has made lists of its tuples."""
        self.source = Source(*as_tuples(list(self.source)))


@dataclass
class ListCases(Request[ListedCases]):
    key: str
    keep: dict[str, Any]  # The fields of a Filter.


@dataclass
class ListTests(Request[ListedTests]):
    keep: dict[str, Any]


@dataclass
class EnterTest(Request[TestOutcome | None]):
    """Runs a pytest test until it calls its fixture. It has an outcome only if it never does."""

    node_id: str
    fingerprint: int | None = None  # Of its parameters, which a set's order may give another id.


@dataclass
class LeaveTest(Request[TestOutcome]):
    """Lets the test finish, with its samples in seconds. Without any, it is abandoned."""

    seconds: list[float]


@dataclass
class EndTests(Request[None]):
    """Tears down the fixtures that outlive a test."""


@dataclass
class Consult(Request[Any]):
    """Calls a method of a benchmark that opbench itself wrote."""

    case: CaseSpec
    method: str
    arguments: dict[str, str]


@dataclass
class DescribeImports(Request[Provenance]):
    pass


@dataclass
class ListUserFiles(Request[list[str]]):
    pass


@dataclass
class Expect(Request[None]):
    """Runs a variant eagerly on an instance of its own, and keeps its output."""

    case: CaseSpec
    variant: str


@dataclass
class Prepare(Request[Prepared]):
    """Sets a job up and calls it once. Without a variant, the job is the bandwidth limit's loop."""

    job: int
    case: CaseSpec
    variant: str | None
    is_first: bool = False  # An Examine follows.
    is_compared: bool = False  # Its output is to be set against another.
    changed: Sequence[str] = ()
    restores: bool = False  # The changed inputs are put back before each call.


@dataclass
class Examine(Request[Examined]):
    """Looks into the first call of the last Prepare."""

    has_expected: bool  # Its output is judged against that of the last Expect.


@dataclass
class DigestInputs(Request[dict[str, int | None]]):
    """Asks for checksums of the inputs that the last first call began with."""


@dataclass
class Reexamine(Request[Reexamined]):
    """Looks at a job after its samples. Without a trusted variant, only its inputs count."""

    job: int
    trusted: str | None
    digest: int | None
    has_writes: bool


@dataclass
class Export(Request[None]):
    """Writes a variant's first output to a file, with what it left where base wrote."""

    case: CaseSpec
    variant: str
    written: dict[str, int | None]
    file: str


@dataclass
class JudgeExport(Request[Checked | None]):
    """The answer is None if the judge does not repeat its own."""

    case: CaseSpec
    variant: str
    trusted: str | None
    file: str
    folders: list[str]  # The sides lie in these, which an output may name.


@dataclass
class WarmUp(Request[Warmed]):
    job: int
    cpu: int | None
    least_calls: int


@dataclass
class TakeSample(Request[Sample]):
    job: int
    cpu: int | None
    calls: int
    lead_in: bool
    collects: bool = False  # The garbage collector stays on.


@dataclass
class MeasurePeak(Request[int]):
    job: int


@dataclass
class ListModules(Request[list[str]]):
    """Asks for the installed modules that have been imported."""


@dataclass
class ImportModules(Request[None]):
    """Imports now what a case would import later, so that this is not taken for its own cost."""

    names: list[str]


@dataclass
class WatchMemory(Request[None]):
    """Comes before a case is set up. A MeasurePeak or a Release ends it."""

    by_line: bool


@dataclass
class MeasureKept(Request[Kept]):
    job: int
    seconds: float


@dataclass
class FindOwners(Request[MemoryLines]):
    job: int


@dataclass
class Probe(Request[Any]):
    """Calls a job again under one instrument. `Clues` has the type of each one's answer."""

    job: int
    cpu: int | None
    instrument: Instrument
    call_us: float
    seconds: float


@dataclass
class TimeCompilation(Request[float]):
    """Asks for the seconds that a case's first calls take to compile, with empty caches."""

    case: CaseSpec
    variant: str


@dataclass
class TimeInterpreter(Request[float]):
    """Asks for the seconds that a fixed piece of plain Python takes."""


@dataclass
class AskFreeDeviceShare(Request[float]):
    pass


@dataclass
class Release(Request[None]):
    """Forgets every job."""


Resume = LeaveTest | EndTests
Pause = Callable[[object], Resume]

_REQUESTS = {kind.__name__: kind for kind in Request.__subclasses__()}


# While a fork has had only these, another can take its place by answering them again.
REPEATABLE = (
    *(Load, ListCases, ListTests, DescribeImports, ImportModules, TimeInterpreter),
    *(Expect, Prepare, Consult),
)


def encode_request(request: Request[Any]) -> bytes:
    return _encode([type(request).__name__, vars(request)])


def decode_request(line: bytes) -> Request[Any]:
    name, fields = _decode(line)
    return _REQUESTS[name](**fields)


def encode_reply(reply: Reply) -> bytes:
    return _encode(reply)


def decode_reply(line: bytes) -> Reply:
    reply: Reply = _decode(line)
    return reply


def _encode(body: object) -> bytes:
    return json.dumps({"protocol": VERSION, "body": body}).encode() + b"\n"


def _decode(line: bytes) -> Any:
    message = json.loads(line)
    if (version := message.get("protocol")) != VERSION:
        raise ValueError(f"protocol {version}, not {VERSION}: opbench was upgraded during the run")
    return message["body"]
