"""Earlier releases recorded some facts only in its wording. This turns them into fields."""

import re
from collections.abc import Iterator

from ...analysis.intervals import Interval, verdict_of
from ...analysis.matching import time_judgement
from ...report.comparison import Comparison, Judgement, Remark, Row, remark
from ...report.model import Report

_BOUND = re.compile(
    r"(?:^|[,:] |(?<=; )|its time is )(?:at least \S+ (?:slower|as fast)|not \S+% slower"
    r"|\S+x (?:slower|faster) (?=by the median))"
)
_PAIRS = re.compile(r" ?\((\d+ process pairs)\)")
_CLAUSE_END = re.compile("; (?!stop other work)")
_KINDS = {
    "routine": r"the threshold is \S+%$|\d+ process pairs$",
    "unstable": "unstable: ",
    "regression": "peak memory grew",
}
_ABSENT = re.compile("it is not in the (earlier|later) results")
_COUNT = re.compile(r"its count in the model went from ([\d,]+) to")


def fill_in(stored: Report | Comparison) -> None:
    remarks = stored.notes if isinstance(stored, Report) else stored.obstacles
    if (shards := stored.shards) and "is_merged" not in shards.model_fields_set:
        lacks_some = any(text.startswith("missing shards") for text in remarks)
        shards.is_merged = len(shards.numbers) > 1 or lacks_some
    if isinstance(stored, Comparison):
        if "complete" not in stored.model_fields_set:
            stored.complete = "the gate did not finish" not in remarks
        for row in stored.rows:
            if "judgements" not in row.model_fields_set:
                _fill_in_row(row)
        return
    for result in stored.results:
        if result.variant == "import" and "is_import_failure" not in result.model_fields_set:
            result.is_import_failure = (result.reason or "").startswith("cannot import")


def _fill_in_row(row: Row) -> None:
    verdict = row.verdict
    if row.is_memory_regression and row.ratio and row.low and row.high:
        verdict, _ = verdict_of(Interval(row.ratio, row.low, row.high), row.threshold or 0)
    row.judgements, row.remarks = [time_judgement(row, verdict)], list(_remarks_in(row))
    if row.after_peak_bytes is not None:
        peaks = {"before": row.before_peak_bytes, "after": row.after_peak_bytes}
        verdict = "slower" if row.is_memory_regression else "same"
        row.judgements.append(
            Judgement(metric="peak_memory", unit="bytes", verdict=verdict, **peaks)
        )
    if count := _COUNT.search(row.reason):
        row.before_count = int(count[1].replace(",", "") or 0)


def _remarks_in(row: Row) -> Iterator[Remark]:
    if absent := _ABSENT.fullmatch(row.reason):
        yield remark("absent", side=absent[1])
    elif not row.ratio:
        yield remark("text", text=row.reason)
    else:
        for text in _CLAUSE_END.split(_PAIRS.sub(r"; \1", _BOUND.sub("", row.reason))):
            kinds = (kind for kind, start in _KINDS.items() if re.match(start, text))
            yield remark(next(kinds, "text"), text=text)
