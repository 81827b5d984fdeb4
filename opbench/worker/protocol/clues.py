"""What each probe finds. Every figure is for one call, and every time is in microseconds."""

from typing import Literal, TypedDict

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
