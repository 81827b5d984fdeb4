"""opbench's own formats. A new version needs a migration here and a frozen fixture in tests."""

from typing import Any

from ...errors import InputError
from ...report.comparison import Comparison
from ...report.model import Report
from ...report.profile import Profile
from . import legacy
from .json_text import validated

_MODELS: list[type[Report] | type[Comparison]] = [Report, Profile, Comparison]


def read(data: dict[str, Any]) -> Report | Comparison:
    model = next((m for m in _MODELS if m.model_fields["format"].default == data["format"]), None)
    if model is None:
        raise InputError(f"not an opbench report: its format is {data['format']!r:.60}")
    version, newest = data.get("version"), model.model_fields["version"].default
    if type(version) is not int or version < 1:
        raise InputError(
            f"its format is {data['format']!r}, but its version must be a whole number from 1, "
            f"not {version!r:.60}"
        )
    if version > newest:
        raise InputError(
            f"version {version} is newer than this opbench reads ({newest}); upgrade opbench"
        )
    if model is not Comparison and "results" not in data:
        raise InputError('it has no "results" field')
    fields = {name: data[name] for name in data if name not in model.model_computed_fields}
    stored = validated(model, fields)
    legacy.fill_in(stored)
    return stored
