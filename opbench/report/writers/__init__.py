"""One module per output format, with a `write_...` function for each thing that it can show."""

import importlib

from ...errors import InputError
from ..model import Record


def render(subject: Record, format_name: str) -> str:
    module = importlib.import_module(f".{format_name.replace('-', '_')}", __name__)
    kinds = [kind.__name__.lower() for kind in type(subject).__mro__]  # a profile is a report too
    for kind in kinds:
        if write := getattr(module, f"write_{kind}", None):
            return str(write(subject))
    raise InputError(f"a {kinds[0]} cannot be shown as {format_name}")
