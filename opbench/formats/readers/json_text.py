"""JSON, with errors that name the cause, and models from it."""

import json
from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ...errors import InputError

MOST_LEVELS = 64

_BYTES_PER_OBJECT, _BYTES_PER_VALUE = 1000, 16
_TOO_DEEP = f"the JSON is nested too deeply: the limit is {MOST_LEVELS} levels"

Model = TypeVar("Model", bound=BaseModel)
Pairs = list[tuple[str, Any]]


def parse_json(text: str, wanted: Callable[[Pairs], Pairs] | None = None) -> Any:
    """`wanted` may drop some of an object's pairs, before a repeated key is refused."""
    hook = (lambda pairs: _without_duplicates(wanted(pairs))) if wanted else _without_duplicates
    try:
        data = json.loads(text, object_pairs_hook=hook)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip("\n\r .-+eEtrufalsn")
        is_cut = error.msg.startswith("Unterminated") or not rest
        cause = "the JSON is truncated" if is_cut else f"invalid JSON: {error.msg}"
        raise InputError(f"{cause} (line {error.lineno}, column {error.colno})") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"invalid JSON: {str(error)[:80]}") from None
    _check_depth(data)
    return data


def require_room_for_models(text: str) -> None:
    """Raises MemoryError. Under a memory limit, pydantic itself would abort the process."""
    bytes(_BYTES_PER_OBJECT * text.count("{") + _BYTES_PER_VALUE * text.count(","))


def validated(model: type[Model], data: Any, place: str = "") -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if type(part) is int else f".{part}" for part in first["loc"])
        parts = [place, where.lstrip("."), first["msg"]]
        raise InputError(": ".join(filter(None, parts))) from None


def _check_depth(data: Any) -> None:
    containers, level = {list, dict}, [[data]]
    for _ in range(MOST_LEVELS + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in containers
        ]
    if level:
        raise InputError(_TOO_DEEP)


def _without_duplicates(pairs: Pairs) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for key, after in pairwise(keys) if key == after)
        raise InputError(f"the key {repeated!r:.60} appears twice in one object")
    return fields
