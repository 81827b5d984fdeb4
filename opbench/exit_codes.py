"""The exit codes of every command."""

from collections.abc import Iterable

OK = 0
REGRESSION = 1
BAD_INPUT = 2
FAILED = 3
UNDECIDED = 4
INTERRUPTED = 130


def most_serious(codes: Iterable[int]) -> int:
    return max(codes, key=[OK, UNDECIDED, REGRESSION, FAILED].index, default=OK)
