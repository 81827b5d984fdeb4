"""The program that measures one shard for a Dask task."""

import fcntl
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..processes import die_with
from .run import run


def _measure(parent: int, paths: list[str], options: dict[str, Any]) -> None:
    die_with(parent)
    # However many runs use it, a host measures one shard at a time.
    with open(Path(tempfile.gettempdir(), f"opbench-shard-{os.getuid()}.lock"), "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            run(*paths, **options)
        except InputError as error:
            sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _measure(**json.loads(sys.argv[1]))
