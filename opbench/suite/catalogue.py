"""What the controller knows of the benchmark classes: plain data that a worker reported."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

Direction = Literal["forward", "backward"]


class Source(NamedTuple):
    """What a worker loads to get some benchmark classes. `worker/sources/loaders.py` does that."""

    kind: Literal[
        "bundled", "file", "class", "statements", "pytest", "model", "replay", "profile", "live"
    ]
    path: str = ""
    function: str = ""  # These two are a model's.
    backward: bool = False
    arguments: tuple[str, ...] = ()  # For pytest, which gets its paths in `paths`.
    paths: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return ":".join([self.kind, self.path, self.function, str(self.backward)])


class SetupSpec(TypedDict):
    parameters: dict[str, dict[str, Any]]
    required: list[str]
    takes_any: bool


class OperatorSpec(SetupSpec):
    name: str
    file: str
    variants: dict[str, bool]
    reference: str | None
    declares_bytes: bool


class Recorded(NamedTuple):
    """The part that a case has in a recorded model."""

    times: int | None = None  # The model makes the call this often.
    module: str | None = None
    model_us: float | None = None
    model_threads: int | None = None  # `model_us` was measured with this many.
    share: float = 0  # The call took this much of the time while it was recorded.
    is_whole_model: bool = False


class _OfSomeCases(TypedDict, total=False):
    recorded: Recorded
    fingerprint: int


class ListedCase(_OfSomeCases):
    operator: str
    name: str
    params: dict[str, Any]
    tags: list[str]
    direction: Direction
    arguments: dict[str, Any]
    can_run: bool
    code: list[int]  # It is equal for cases that run the same code.


class _MaybeDevices(TypedDict, total=False):
    devices: dict[str, list[str | None]]


class ListedCases(_MaybeDevices):
    cases: list[ListedCase]
    tags: dict[str, list[str]]


@dataclass(frozen=True)
class Operator:
    name: str
    source: Source
    file: str  # where the class is written
    variants: dict[str, bool]  # whether each runs by default
    reference: str | None = None  # The other variants are checked against this one.
    parameters: dict[str, dict[str, Any]] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    takes_any: bool = False
    declares_bytes: bool = False
    class_key: str | None = None  # the worker's name for the class, if that is not `name`
    is_test: bool = False  # Its cases are pytest tests, and their names are node ids.

    def accepts(self, parameter: str) -> bool:
        return self.takes_any or parameter in self.parameters


@dataclass(frozen=True)
class Listing:
    """What a class that lists its own cases gave, for one selection."""

    key: str
    source: Source
    file: str
    cases: list[ListedCase]
    tags: dict[str, list[str]]  # by operator, selected or not
    # Every tag is here with its configs' devices, even if only `init` can name their operator.
    devices: dict[str, list[str | None]] = field(default_factory=dict)


@dataclass
class Catalogue:
    operators: dict[str, Operator] = field(default_factory=dict)
    listings: list[Listing] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)  # file: why it cannot be imported
    skipped: dict[str, str] = field(default_factory=dict)  # pytest skipped these files whole.
    deselected: int = 0  # Benchmark tests that pytest's configuration left out.
    elsewhere: set[str] = field(default_factory=set)  # in a gate, the other side's operators
    bundled_configs: Path | None = None

    def operator_names(self) -> list[str]:
        return [*self.operators, *(name for listing in self.listings for name in listing.tags)]
