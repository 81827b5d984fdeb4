"""What a page is made of. The scripts in assets/ read these fields by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ....report.comparison import Verdict

Tone = Literal["good", "bad", "unsure"]
Figure = dict[str, Any]  # Its "kind" names the function of figures.js that draws it.

TONES: dict[Verdict, Tone] = {
    "failed": "bad",
    "slower": "bad",
    "inconclusive": "unsure",
    "missing": "unsure",
    "faster": "good",
}


class Banner(NamedTuple):
    title: str
    headline: str
    tone: Tone
    lines: Sequence[str] = ()


class Finding(NamedTuple):
    name: str  # It is the name of its row, if it has one.
    text: str
    remarks: Sequence[str] = ()
    command: str | None = None


class Findings(NamedTuple):
    heading: str
    tone: Tone
    items: Sequence[Finding]


@dataclass
class Line:
    """A row of a table."""

    cells: list[str]
    name: str | None = None  # The findings and the charts call it this.
    full_name: str | None = None  # JSON and --test-name call it this.
    verdict: str | None = None
    tone: Tone | None = None
    remarks: Sequence[str] = ()  # These stand under the row.
    details: Sequence[str] = ()  # These and the next three appear when the row is opened.
    command: str | None = None
    trace: str | None = None
    link: str | None = None  # It is the title of a figure in the page's linked chart.
    case: int | None = None  # Rows of one case say its parameters once.
    rank: int | None = None  # Where only some rows fit, those of the lowest ranks are shown.
    fastest: int | None = None  # This cell holds the best time of its case.
    is_folded: bool = False


@dataclass
class Sheet:
    """A `Table` as the page's script takes it, with all that each row shows when it is opened."""

    headings: Sequence[str]
    rows: Sequence[Line]
    numeric: Sequence[int] = ()
    names: Sequence[int] = (0,)  # These columns say which row it is.
    keys: int = 0  # This many columns at the left say which case a row is of.
    title: str = ""
    shared: str = ""
    footer: str = ""
    common: str = ""  # The remarks that every row has.


@dataclass
class Grid:
    """Tables under one filter."""

    title: str
    tables: Sequence[Sheet]
    caption: str = ""


@dataclass
class Chart:
    """One figure at a time, of many: only that one is drawn."""

    title: str
    caption: str
    figures: dict[str, Figure] = field(default_factory=dict)
    axis: dict[str, Any] | None = None  # It is stored once for the figures that have none.
    is_linked: bool = False


def notes(texts: Sequence[str], heading: str = "Notes") -> Findings:
    return Findings(heading, "unsure", [Finding("", text) for text in texts])
