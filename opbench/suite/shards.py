"""Cuts a suite into shards that any machine can work out for itself."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import InputError
from .case import Case, SuiteKey

_MOST_SHARDS = 100_000


class Shard(NamedTuple):
    number: int  # from 1
    of: int


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 2/8, not {text!r}")
    return Shard(int(found[1]), int(found[2]))


def dealing_order(sides: list[list[Case]]) -> list[SuiteKey]:
    return sorted({case.suite_key for cases in sides for case in cases})


def cut(sides: list[list[Case]], shard: Shard) -> list[list[Case]]:
    """Deals the cases out like cards, so that each shard gets its share of every operator."""
    own = set(dealing_order(sides)[shard.number - 1 :: shard.of])
    return [[case for case in cases if case.suite_key in own] for cases in sides]


def fingerprint(sides: Iterable[list[Case]]) -> str:
    """It is equal only for shards of one suite, which alone are sure to cover it between them."""
    cases = sorted({(case.suite_key, case.variants) for cases in sides for case in cases})
    return hashlib.sha256(ascii(cases).encode()).hexdigest()[:16]
