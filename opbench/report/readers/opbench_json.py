"""opbench's own format. A new version needs a migration here and a frozen fixture in tests."""

import json
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from ...errors import InputError
from ..model import FORMAT, VERSION, Report


def parse_json(text: str) -> Any:
    if not text.strip():
        raise InputError("the file is empty")
    try:
        return json.loads(text, object_pairs_hook=_without_duplicates)
    except json.JSONDecodeError as error:
        if not text.lstrip().startswith(("{", "[")):
            raise InputError("not an opbench report: it is not JSON") from None
        is_cut = error.msg.startswith("Unterminated") or not text[error.pos :].strip(
            "\n\r .-+eEtrufalsn"
        )
        cause = "the JSON is truncated" if is_cut else f"invalid JSON: {error.msg}"
        raise InputError(f"{cause} (line {error.lineno}, column {error.colno})") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"invalid JSON: {str(error)[:80]}") from None


def report_from(data: Any) -> Report:
    found = data.get("format") if isinstance(data, dict) else None
    if found != FORMAT:
        what = f"its format is {found!r:.60}" if found else 'it has no "format" field'
        raise InputError(f"not an opbench report: {what}")
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"its version must be a whole number from 1, not {version!r:.60}")
    if version > VERSION:
        raise InputError(
            f"version {version} is newer than this opbench reads ({VERSION}); upgrade opbench"
        )
    if "results" not in data:
        raise InputError('it has no "results" field')
    try:
        return Report.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if type(part) is int else f".{part}" for part in first["loc"])
        raise InputError(f"{where.lstrip('.')}: {first['msg']}") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for key, after in pairwise(keys) if key == after)
        raise InputError(f"the key {repeated!r:.60} appears twice in one object")
    return fields
