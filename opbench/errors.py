"""The errors that users see, and how they suggest a fix."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any

_LEAST_LIKENESS = 0.65
_MOST_NAMES = 8


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what and where."""


class Unfinished(RuntimeError):
    """A run could not go on. What it had finished is saved."""


def unknown(noun: str, given: str, valid: Iterable[str]) -> str:
    """A message that names the valid name that is alike, if any, and all of them if few."""
    names = list(dict.fromkeys(valid))
    message = f"unknown {noun} {given[:80]!r}"
    if not names:
        return f"{message}; there are none"
    alike = nearest(given, names)
    message += f"; did you mean {alike!r}?" if alike else ""
    if len(names) <= _MOST_NAMES and [alike] != names:
        message += f" (one of: {', '.join(names)})"
    return message


def nearest(given: str, names: Iterable[str]) -> str | None:
    """The name that `given` is a misspelling or a part of."""
    # The dashes that all flags have would make any two look alike.
    by_stem, stem = (
        {name.lower().lstrip("-"): name for name in names},
        given[:80].lower().lstrip("-"),
    )
    longer = sorted((each for each in by_stem if len(stem) > 2 and stem in each), key=len)
    found = difflib.get_close_matches(stem, by_stem, n=1, cutoff=_LEAST_LIKENESS) or longer
    return by_stem[found[0]] if found else None


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}, from the {extra!r} extra: pip install 'opbench[{extra}]'"
        ) from None
