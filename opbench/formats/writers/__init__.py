"""One module per output format, with a `write_...` function for each subject that it can show."""

import importlib
from typing import Literal

from ...errors import InputError

Subject = Literal["report", "profile", "comparison", "history"]

_ANY: tuple[Subject, ...] = ("report", "profile", "comparison", "history")
# A module is imported only when it is used, so the command line can read this table cheaply.
FORMATS: dict[str, tuple[Subject, ...]] = {
    "text": ("report", "profile"),
    "table": _ANY,
    "json": _ANY,
    "csv": _ANY,
    "markdown": _ANY,
    "html": _ANY,
    "github-action-benchmark": ("report",),
    "junit": ("comparison",),
}


def formats_for(subject: Subject) -> list[str]:
    return [name for name, subjects in FORMATS.items() if subject in subjects]


def render(subject: object, format_name: str) -> str:
    module = importlib.import_module(f".{format_name.replace('-', '_')}", __name__)
    kinds = [kind.__name__.lower() for kind in type(subject).__mro__]  # A profile is a report too.
    for kind in kinds:
        if write := getattr(module, f"write_{kind}", None):
            return str(write(subject))
    raise InputError(f"a {kinds[0]} cannot be shown as {format_name}")
