"""Results go to standard output; everything else to standard error."""

import os
import sys
from typing import TextIO

from ..errors import InputError


def emit(text: str) -> None:
    try:
        _write(sys.stdout, text)
    except OSError as error:
        _discard(sys.stdout)
        raise InputError(f"cannot write to standard output: {error.strerror}") from None


def tell(message: str) -> None:
    try:
        _write(sys.stderr, message.rstrip() + "\n")
    except OSError:
        _discard(sys.stderr)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except BrokenPipeError:  # `| head` has seen enough; the report and the exit code still matter
        _discard(stream)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
