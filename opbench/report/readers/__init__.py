"""Opens stored results."""

import gc
import os
from pathlib import Path

from ...errors import InputError
from ...text_files import read_text
from ..model import Report
from .opbench_json import parse_json, report_from


def load(path: str | os.PathLike[str]) -> Report:
    """Reads a report. Raises InputError, with the file and the cause, if it cannot."""
    text = read_text(Path(path))
    was_collecting = gc.isenabled()
    gc.disable()  # a large report makes a million objects and no cycles
    try:
        return report_from(parse_json(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    finally:
        if was_collecting:
            gc.enable()
