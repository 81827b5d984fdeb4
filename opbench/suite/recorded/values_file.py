"""Flat arrays in a safetensors file. It is done by hand, since a worker may have only torch."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ...errors import InputError
from ...text_files import refuse_lfs_pointer

# Each code has torch's name and a width. Any other dtype is stored as its bytes.
DTYPES = {
    "F64": ("float64", 8),
    "I64": ("int64", 8),
    "F32": ("float32", 4),
    "I32": ("int32", 4),
    "F16": ("float16", 2),
    "BF16": ("bfloat16", 2),
    "I16": ("int16", 2),
    "I8": ("int8", 1),
    "U8": ("uint8", 1),
    "BOOL": ("bool", 1),
}

_LENGTH_BYTES = 8
_LARGEST_HEADER = 100_000_000  # This is the safetensors library's own limit.
_KEY_LENGTH = 16
_CHUNK = 2**22


class Array(NamedTuple):
    code: str
    data: bytes

    @property
    def key(self) -> str:
        """A checksum as the name stores equal arrays once, and shows when one is damaged."""
        digest = hashlib.sha256(self.code.encode())
        digest.update(self.data)
        return digest.hexdigest()[:_KEY_LENGTH]


class Place(NamedTuple):
    code: str
    start: int
    length: int  # It counts bytes.


def write_arrays(stream: BinaryIO, arrays: Mapping[str, Array]) -> None:
    # With the widest first, every array is aligned.
    widest_first = sorted(arrays.items(), key=lambda it: -DTYPES[it[1].code][1])
    header, end = {}, 0
    for key, (code, data) in widest_first:
        start, end = end, end + len(data)
        shape = [len(data) // DTYPES[code][1]]
        header[key] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    stream.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    stream.writelines(array.data for _, array in widest_first)


def read_array(file: Path, place: Place) -> Array:
    with file.open("rb") as stream:
        stream.seek(place.start)
        return Array(place.code, stream.read(place.length))


def checked_places(file: Path) -> dict[str, Place]:
    """Where each array lies. The whole file is read, so that damage shows before any timing."""
    if not file.is_file():
        raise InputError(f"{file}: no such file; it holds the suite's values")
    try:
        with file.open("rb") as stream:
            refuse_lfs_pointer(stream.peek(), file)
            places = _places_in(stream)
            for key, place in places.items():
                if _key_of(stream, place) != key:
                    raise ValueError(f"the array {key[:40]!r} does not match its checksum")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged: {error}; record the model again") from None
    return places


def _places_in(stream: BinaryIO) -> dict[str, Place]:
    size = os.fstat(stream.fileno()).st_size
    length = int.from_bytes(stream.read(_LENGTH_BYTES), "little")
    if not 0 < length <= min(size - _LENGTH_BYTES, _LARGEST_HEADER):
        raise ValueError("it does not start with a safetensors header")
    header, data_start = json.loads(stream.read(length)), _LENGTH_BYTES + length
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    header.pop("__metadata__", None)
    places = {}
    for key, entry in header.items():
        match entry:
            case {"dtype": str(code), "data_offsets": [int(start), int(end)]} if (
                code in DTYPES and 0 <= start < end and (end - start) % DTYPES[code][1] == 0
            ):
                places[key] = Place(code, data_start + start, end - start)
            case _:
                raise ValueError(f"its header's entry for {key[:40]!r} is not valid")
    ends = [place.start + place.length for place in places.values()]
    if max(ends, default=0) > size or sum(place.length for place in places.values()) > size:
        raise ValueError("it is shorter than its header says")
    return places


def _key_of(stream: BinaryIO, place: Place) -> str:
    stream.seek(place.start)
    digest = hashlib.sha256(place.code.encode())
    for done in range(0, place.length, _CHUNK):
        digest.update(stream.read(min(_CHUNK, place.length - done)))
    return digest.hexdigest()[:_KEY_LENGTH]
