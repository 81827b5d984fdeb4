"""Exit codes as `git bisect run` reads them."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import exit_codes
from ..errors import InputError
from ..report.comparison import Comparison
from ..report.model import FAILURES


class HeadUnusable(InputError):
    """A fault of the commit being judged, and not of the command or of its base."""


@contextmanager
def blamed_on_head(is_head: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise (HeadUnusable(error) if is_head else error) from None


def verdict_for_bisect(comparison: Comparison) -> int:
    """A wrong guess would send the search down the wrong half, so any doubt is a skip."""
    counts = comparison.deciding_counts()
    if counts["slower"]:
        return exit_codes.REGRESSION
    for result in comparison.before.results:
        if result.status in FAILURES:  # every commit would be skipped
            raise InputError(f"the base is no good one: {result.name}: {result.reason}")
    is_in_doubt = comparison.exit_code or counts["inconclusive"] or counts["missing"]
    return exit_codes.BISECT_SKIP if is_in_doubt else exit_codes.OK
