"""Compares head's output with base's, with or without a reference variant."""

from collections import Counter

from ..measure.jobs import Job
from ..measure.process import Failure, Worker
from ..measure.sampler import Crew
from ..measure.steps import grace_for, require
from ..worker.checking import PASSED, unchecked
from ..worker.protocol import Checked, Export, JudgeExport


def compare_outputs(base: Job, head: Job, crews: list[Crew]) -> Checked:
    """Checksums settle most cases. Only where they differ is an output sent to the other side."""
    assert base.examined and head.examined
    if not base.examined["has_output"]:
        return unchecked("it returns None")
    if not _have_equal_inputs(base, head):
        return unchecked("the inputs differ")
    if base.examined["digest"] is not None and base.examined["digest"] == head.examined["digest"]:
        return PASSED
    (base_worker, judge, *_), (head_worker, *_) = crews
    try:
        verdict = _judged(head, head_worker, base, judge)
        # Another process of base's is the judge, so that ids and hash seeds show as not repeating.
        if verdict["check"] == "failed" and _judged(base, base_worker, base, judge) != PASSED:
            return unchecked("base does not repeat itself")
    except Failure:
        return unchecked("the output cannot be sent between processes")
    return verdict


def notes_on(outputs: list[Checked]) -> list[str]:
    reasons = Counter(each["reason"] for each in outputs if each["check"] == "unchecked")
    if not reasons:
        return []
    tally = "; ".join(f"{count:,} as {reason}" for reason, count in reasons.most_common())
    counts = f"{reasons.total():,} of {len(outputs):,}"
    return [f"{counts} outputs could not be compared with base's: {tally}"]


def _have_equal_inputs(base: Job, head: Job) -> bool:
    """Head may rename the inputs, or add to them."""
    old, new = base.input_digests, head.input_digests
    return old.items() <= new.items() or sorted(map(str, old.values())) == sorted(
        map(str, new.values())
    )


def _judged(job: Job, worker: Worker, base: Job, judge: Worker) -> Checked:
    """Base's tolerance and `check` apply, so that a change cannot widen its own."""
    assert job.variant and base.variant
    try:
        require(job, worker)
        packed = worker.ask(Export(job.case.for_worker(), job.variant), grace_for(worker))
        reference = base.case.operator.reference
        trusted = reference if base.check == "passed" and base.variant != reference else None
        require(base, judge)
        request = JudgeExport(base.case.for_worker(), base.variant, trusted, packed)
        return judge.ask(request, grace_for(judge))
    finally:
        worker.take_output()
        judge.take_output()
