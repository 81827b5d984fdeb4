"""Lists of names, as flags take them."""

from collections.abc import Iterable

from .errors import InputError


def split_commas(given: str | Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [name.strip() for text in texts for name in text.split(",")]


def split_names(flag: str, given: str | Iterable[str]) -> tuple[str, ...]:
    """Each name once. An empty list is often an unset shell variable, so it is refused."""
    names = tuple(dict.fromkeys(filter(None, split_commas(given))))
    if not names:
        raise InputError(f"{flag} is empty")
    return names
