"""Names, as flags list them and as statements use them."""

import ast
from collections.abc import Iterable

from .errors import InputError

_IMPORTED_AS_NEEDED = {
    "torch": "torch",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
    "np": "numpy",
    "numpy": "numpy",
}


def split_commas(given: str | Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [name.strip() for text in texts for name in text.split(",")]


def split_names(flag: str, given: str | Iterable[str]) -> tuple[str, ...]:
    """Each name once. An empty list is often an unset shell variable, so it is refused."""
    names = tuple(dict.fromkeys(filter(None, split_commas(given))))
    if not names:
        raise InputError(f"{flag} is empty")
    return names


def names_in(text: str) -> list[ast.Name]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)]


def modules_named_in(texts: list[str]) -> dict[str, str]:
    """A name that the code assigns to, as in `F = 3`, is the user's own."""
    names = [node for text in texts for node in names_in(text)]
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    wanted = {node.id for node in names} - assigned
    return {name: module for name, module in _IMPORTED_AS_NEEDED.items() if name in wanted}
