"""The nightly job's baseline file."""

from pathlib import Path

from pydantic import Field

from ..atomic import write_text
from ..errors import InputError
from ..report.model import Record
from ..text_files import read_text
from .readers.json_text import parse_json, validated

BASELINE_FILE = "accepted.json"

Scope = dict[str, list[str]]  # It holds the flags that decide what a night can find.
_COMMIT = r"^\w+$"


class Drift(Record):
    """How far one case has come, in steps that each passed, since an older commit."""

    since: str = Field(pattern=_COMMIT)
    log_ratio: float = Field(allow_inf_nan=False)


class Track(Record):
    """The baseline of the nights that were run with one set of flags."""

    commit: str = Field(pattern=_COMMIT)
    scope: Scope | None = None
    drifts: dict[str, Drift] = Field(default_factory=dict)


class Baseline(Track):
    """Its own fields are the track of the usual night."""

    format: str = "opbench-baseline"
    version: int = 1
    # A night with new flags starts from this commit, which a person or the first night accepted.
    accepted: str | None = Field(default=None, pattern=_COMMIT)
    others: list[Track] = Field(default_factory=list)


def read_baseline(path: Path) -> Baseline | None:
    if not path.exists():
        return None
    try:
        return validated(Baseline, parse_json(read_text(path)))
    except InputError:
        raise InputError(
            f"{path} is damaged; `opbench nightly --accept` starts again from HEAD"
        ) from None


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_text(path, baseline.model_dump_json() + "\n")
