"""A result file's bytes: gzipped or not, and never more than there is room for."""

import gzip
import io
import zlib
from pathlib import Path

from ...errors import InputError

MOST_MIB = 128
TOO_LARGE = "it is too large for the memory that is free here"

_GZIP = b"\x1f\x8b"
_OWN_FORMAT = b'"format": "opbench-'


def read_bytes(path: Path) -> bytes:
    most = MOST_MIB * 2**20
    try:
        with open(path, "rb") as stream:
            data = stream.read(2**12)
            # What opbench wrote must open, however large it grew.
            if _OWN_FORMAT in data[:100]:
                return data + stream.read()
            data += stream.read(most + 1 - len(data))
        if data.startswith(_GZIP) and len(data) <= most:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None
    except IsADirectoryError as error:
        raise InputError(f"{path}: {error.strerror}; `opbench history` reads a folder") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > most:
        raise InputError(f"{path}: it holds more than the limit of {MOST_MIB} MiB")
    return data
