"""The errors that users see, and how they suggest a fix."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what and where."""


class Unfinished(RuntimeError):
    """A run could not go on. What it had finished is saved."""


def unknown(noun: str, given: str, valid: Iterable[str]) -> str:
    """A message that names the nearest valid name, and all of them if they are few."""
    by_lower_case = {name.lower(): name for name in valid}
    message = f"unknown {noun} {given[:80]!r}"
    if not by_lower_case:
        return f"{message}; there are none"
    (nearest,) = difflib.get_close_matches(given[:80].lower(), by_lower_case, n=1, cutoff=0)
    message += f"; did you mean {by_lower_case[nearest]!r}?"
    if 1 < len(by_lower_case) <= 8:
        message += f" (one of: {', '.join(by_lower_case.values())})"
    return message


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}, from the {extra!r} extra: pip install 'opbench[{extra}]'"
        ) from None
