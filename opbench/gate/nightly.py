"""The nightly job: its folder, and when its baseline may move."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from .. import exit_codes
from ..atomic import require_own, writable_target, write_text
from ..errors import InputError
from ..formats.baseline import (
    BASELINE_FILE,
    Baseline,
    Drift,
    Scope,
    Track,
    read_baseline,
    write_baseline,
)
from ..formats.cutting import shortened
from ..formats.views import reasons
from ..formats.writers.markdown import SUMMARY_BYTES
from ..git import commit_of
from ..measure.listener import Listener
from ..report.comparison import Comparison, remark, worst_first
from . import drift
from .policy import Policy
from .run_gate import GateFiles, GateOptions, run_gate

_ACCEPTING = "`opbench nightly --accept`"


class NightlyFolder:
    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._warn = warn
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}") from None
        self._folder, self._file = folder, writable_target(folder / BASELINE_FILE)

    def require_baseline(self) -> None:
        if not self._file.exists():
            raise InputError(
                f"there is no baseline in {self._folder}: it was lost, or never set. Nothing was "
                f"gated. To start again from HEAD, run {_ACCEPTING}"
            )

    def accept(self, commit: str) -> None:
        """The usual night's flags are remembered, unless the file is damaged."""
        stored = None
        with suppress(InputError):
            stored = read_baseline(self._file)
        scope = stored.scope if stored else None
        write_baseline(self._file, Baseline(commit=commit, accepted=commit, scope=scope))

    def files_for(self, commit: str) -> GateFiles:
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{commit:.12}.json"
        return GateFiles(self._folder / "comparisons" / name, [None, self._folder / name])

    def run_night(
        self, commit: str, options: GateOptions, scope: Scope, files: GateFiles, listener: Listener
    ) -> Comparison:
        """Each set of flags has its own baseline, so a narrow or lenient night hides nothing."""
        stored = read_baseline(self._file)
        baseline = stored or Baseline(commit=commit, scope=scope)
        baseline.accepted = baseline.accepted or baseline.commit
        known = (each for each in (baseline, *baseline.others) if each.scope == scope)
        track = next(known, None) or Track(commit=baseline.accepted, scope=scope)
        options = replace(options, head=f"git:{commit}")
        comparison = run_gate(_against(track.commit, options), files, listener)
        drifts = drift.drifts_after(track.drifts, comparison.rows, track.commit, commit)
        for since, keys in drift.suspects(drifts, comparison.rows, track.commit).items():
            listener.note(f"gating {len(keys):,} again, against {since:.12}")
            again = run_gate(
                _against(since, options),
                GateFiles(),
                listener,
                lambda it: drift.key_of(it) in keys,  # noqa: B023
            )
            _take_over(comparison, again, drifts, since)
        if not stored:
            comparison.notes.append("There was no baseline, so HEAD was compared with itself.")
        if reason := _why_it_stays(comparison, is_first_night=not stored):
            comparison.notes.append(
                f"The baseline stays, as {reason}. To move it, run {_ACCEPTING}."
            )
        else:
            if baseline.scope is None and _could_be_the_usual_night(options, comparison):
                track, baseline.scope = baseline, scope
            elif track is not baseline and track not in baseline.others:
                baseline.others.append(track)
            track.commit, track.drifts = commit, drifts
            try:
                write_baseline(self._file, baseline)
            except InputError as error:
                files.errors.append(error)
            else:
                whose = "" if track is baseline else " for these flags"
                comparison.notes.append(f"The baseline{whose} is now {commit:.12}.")
        files.save(files.comparison, comparison)
        return comparison

    def summarize(self, markdown: str) -> None:
        """In a GitHub Actions run, it goes on that run's page too."""
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(path, "ab") as stream:
                    # GitHub drops the whole summary of a step that writes too much.
                    room = SUMMARY_BYTES - os.fstat(stream.fileno()).st_size
                    stream.write(shortened(markdown, room).encode())
            except OSError as error:
                raise InputError(f"cannot write $GITHUB_STEP_SUMMARY: {error.strerror}") from None
        try:
            require_own(file := self._folder / "summary.md")
        except InputError as error:
            self._warn(str(error))
        else:
            write_text(file, markdown)


def _against(commit: str, options: GateOptions) -> GateOptions:
    if not commit_of(Path.cwd(), commit):
        raise InputError(
            f"the baseline {commit:.12} is not in this clone; fetch it, or run {_ACCEPTING}"
        )
    return replace(options, base=f"git:{commit}")


def _take_over(
    tonight: Comparison, again: Comparison, drifts: dict[str, Drift], since: str
) -> None:
    """What was measured directly replaces each sum, and any worse verdict replaces tonight's."""
    rows = {drift.key_of(row): row for row in tonight.rows}
    for row in again.rows:
        if (key := drift.key_of(row)) in drifts and row.ratio:
            drifts[key] = Drift(since=since, log_ratio=math.log(row.ratio))
            if "slower" in (row.verdict, row.doubt):
                row.remarks.insert(0, remark("small_steps", commit=since))
                reasons.fill_in([row])
                rows[key] = row
    tonight.rows = worst_first(list(rows.values()))


def _why_it_stays(comparison: Comparison, is_first_night: bool) -> str | None:
    counts = comparison.deciding_counts()
    if comparison.exit_code != exit_codes.OK:
        return "the gate did not pass"
    if not is_first_night and (counts["inconclusive"] or counts["missing"]):
        return "not every case was judged"
    return None


def _could_be_the_usual_night(options: GateOptions, comparison: Comparison) -> bool:
    """Whether it left out no case, and let nothing through that the default would not."""
    keep, usual = options.selection.filter, 1 + Policy().threshold
    is_narrow = (
        keep.operators or keep.operator_range or keep.test_name or options.selection.variants
    ) or (options.selection.keyword or options.selection.pytest_args)
    is_lenient = options.policy.threshold > Policy().threshold
    return not is_narrow and not (
        is_lenient and any((it.low or 0) > usual for it in comparison.rows)
    )


def head_commit() -> str:
    if commit := commit_of(Path.cwd()):
        return commit
    raise InputError("the nightly job compares commits, so it needs a git repository with one")
