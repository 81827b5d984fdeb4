"""Remembers the small slowdowns that each night lets through, so that they cannot add up unseen.

A sum of nightly ratios also adds up their noise. So it never fails a night by itself: it only
says which cases to gate again, directly against the older commit.
"""

import json
import math
from collections import defaultdict

from ..formats.baseline import Drift
from ..report.comparison import Row
from ..report.model import Identified

_SUSPICIOUS_SHARE = 0.6  # It is the share of the threshold at which a case is gated again.


def key_of(case: Identified) -> str:
    return json.dumps(case.identity)


def drifts_after(
    earlier: dict[str, Drift], rows: list[Row], baseline: str, tonight: str
) -> dict[str, Drift]:
    drifts = {}
    for row in rows:
        if row.ratio and row.threshold is not None:
            was = earlier.get(key_of(row)) or Drift(since=baseline, log_ratio=0)
            now = Drift(since=was.since, log_ratio=was.log_ratio + math.log(row.ratio))
            # A gain is kept, so that it cannot be lost again for free.
            has_gained = row.verdict == "faster" or now.log_ratio < -math.log1p(row.threshold)
            drifts[key_of(row)] = Drift(since=tonight, log_ratio=0) if has_gained else now
    return drifts


def suspects(drifts: dict[str, Drift], rows: list[Row], baseline: str) -> dict[str, set[str]]:
    """The keys of the cases to gate again, by the commit to gate them against."""
    found = defaultdict(set)
    for row in rows:
        drift, limit = drifts.get(key_of(row)), _SUSPICIOUS_SHARE * math.log1p(row.threshold or 0)
        if (
            drift
            and drift.since != baseline
            and row.verdict in ("same", "inconclusive")
            and drift.log_ratio > limit
        ):
            found[drift.since].add(key_of(row))
    return found
