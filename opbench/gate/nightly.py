"""The history folder of the nightly job, and its baseline: the last accepted commit."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from .. import exit_codes
from ..atomic import writable_target, write_text
from ..errors import InputError
from ..git import commit_of
from ..report.comparison import Comparison
from ..report.model import Report
from ..report.writers import render_comparison, render_report
from ..text_files import read_text

_FORMAT = "opbench-baseline"


class History:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}") from None
        self._folder, self._accepted = folder, writable_target(folder / "accepted.json")

    def baseline(self) -> str | None:
        if not self._accepted.exists():
            return None
        remedy = "`opbench nightly --accept` starts again from HEAD"
        try:
            stored = json.loads(read_text(self._accepted))
            commit = str(stored["commit"])
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{self._accepted} is damaged; {remedy}") from None
        if not commit_of(Path.cwd(), commit):
            raise InputError(
                f"the baseline {commit:.12} is not in this clone; fetch it, or {remedy}"
            )
        return commit

    def accept(self, commit: str) -> None:
        stored = {"format": _FORMAT, "version": 1, "commit": commit}
        write_text(self._accepted, json.dumps(stored) + "\n")

    def conclude(self, commit: str, comparison: Comparison, is_first: bool) -> None:
        """Moves the baseline if the night was clean, and notes what happened to it."""
        if is_first:
            comparison.notes.append(
                "There was no baseline, so this commit was compared with itself."
            )
        # An inconclusive case may be a regression, which a new baseline would hide for good.
        is_clean = is_first or not comparison.counts()["inconclusive"]
        if comparison.exit_code == exit_codes.OK and is_clean:
            self.accept(commit)
            comparison.notes.append(f"The baseline is now {commit:.12}.")
        else:
            comparison.notes.append(
                "The baseline has not moved. If this result is intended, "
                "accept it with `opbench nightly --accept`."
            )

    def keep(self, commit: str, report: Report, comparison: Comparison) -> Path:
        """Saves the night's report, comparison and summary. Returns the summary's path."""
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{commit:.12}"
        summary = render_comparison(comparison, "markdown")
        write_text(self._folder / f"{name}.json", render_report(report, "json"))
        verdicts = self._folder / "comparisons"
        write_text(verdicts / f"{name}.json", render_comparison(comparison, "json"))
        write_text(self._folder / "summary.md", summary)
        return self._folder / "summary.md"


def head_commit() -> str:
    if commit := commit_of(Path.cwd()):
        return commit
    raise InputError("the nightly job compares commits, so it needs a git repository with one")


def add_to_step_summary(comparison: Comparison) -> None:
    """Shows the comparison on the page of a GitHub Actions run, if this is one."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8", errors="backslashreplace") as stream:
                stream.write(render_comparison(comparison, "markdown"))
        except OSError as error:
            raise InputError(f"cannot write $GITHUB_STEP_SUMMARY: {error.strerror}") from None
