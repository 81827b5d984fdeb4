"""The outcome of `history`: each case's times over the nights, and where they changed."""

from typing import Literal

from pydantic import Field

from .environment import Environment, StoredEnvironment
from .model import Identified, Record

NIGHTS_TO_JUDGE = 6


class Night(Record):
    file: str
    time: str | None = None
    commit: str | None = None


class Change(Record):
    kind: Literal["step", "drift"]
    ratio: float
    before_us: float | None = None
    after_us: float | None = None
    before_bytes: int | None = None  # A change of peak memory has these two instead.
    after_bytes: int | None = None
    # Indices of `nights`: the last at the old level and the first at the new one.
    last_before: int
    first_after: int
    commits: str | None  # as `git log` takes a range


class Trend(Identified):
    machine: str  # everything that must be equal for times to be comparable
    nights: list[int]  # indices of the history's
    us: list[float]  # the best time of each
    changes: list[Change] = Field(default_factory=list)
    peak_bytes: list[int | None] = Field(default_factory=list)  # For the same nights.
    memory_changes: list[Change] = Field(default_factory=list)
    failure: str | None = None  # if it failed when it was last run

    @property
    def all_changes(self) -> list[Change]:
        return sorted(self.changes + self.memory_changes, key=lambda it: it.first_after)


class History(Record):
    format: str = "opbench-history"
    version: int = 1
    folder: str
    threshold: float
    skipped: dict[str, str] = Field(default_factory=dict)  # each damaged file, with the cause
    environment: StoredEnvironment = Field(
        default_factory=lambda: Environment()
    )  # of the last night
    nights: list[Night]
    trends: list[Trend]

    def changes(self) -> list[tuple[Trend, Change]]:
        """Slowdowns first, and the latest of them first."""
        found = [(trend, change) for trend in self.trends for change in trend.all_changes]
        return sorted(found, key=lambda it: (it[1].ratio < 1, -it[1].first_after, -it[1].ratio))
