"""The history folder of the nightly job, and its baseline: the last accepted commit."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from .. import exit_codes
from ..atomic import writable_target, write_text
from ..errors import InputError
from ..formats.baseline import BASELINE_FILE
from ..git import commit_of
from ..report.comparison import Comparison
from ..text_files import read_text

_FORMAT = "opbench-baseline"
_ACCEPTING = "`opbench nightly --accept`"

Scope = dict[str, list[str]]  # the flags that chose the cases


class NightlyFolder:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {folder}: {error.strerror}") from None
        self._folder, self._accepted = folder, writable_target(folder / BASELINE_FILE)

    def baseline(self) -> str | None:
        commit = self._stored().get("commit")
        if commit and not commit_of(Path.cwd(), commit):
            raise InputError(
                f"the baseline {commit:.12} is not in this clone; fetch it, or run {_ACCEPTING}"
            )
        return commit

    def accept(self, commit: str, scope: Scope | None = None) -> None:
        stored = {"format": _FORMAT, "version": 1, "commit": commit, "scope": scope}
        write_text(self._accepted, json.dumps(stored) + "\n")

    def files_for(self, commit: str) -> tuple[Path, Path]:
        """Where tonight's report and comparison go."""
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{commit:.12}.json"
        return self._folder / name, self._folder / "comparisons" / name

    def conclude(self, commit: str, comparison: Comparison, scope: Scope) -> None:
        """Moves the baseline, unless that could hide a regression for good, and notes which."""
        stored, counts = self._stored(), comparison.counts()
        if not stored:
            comparison.notes.append("There was no baseline, so HEAD was compared with itself.")
        if comparison.exit_code != exit_codes.OK:
            reason = "the gate did not pass"
        elif stored and (counts["inconclusive"] or counts["missing"]):
            reason = "not every case was judged"
        elif stored.get("scope") not in (None, scope):
            reason = "other cases were chosen than when it was set"
        else:
            self.accept(commit, scope)
            comparison.notes.append(f"The baseline is now {commit:.12}.")
            return
        comparison.notes.append(f"The baseline stays, as {reason}. To move it, run {_ACCEPTING}.")

    def summarize(self, markdown: str) -> None:
        """Also on the page of a GitHub Actions run, if this is one."""
        write_text(self._folder / "summary.md", markdown)
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            try:
                with open(path, "a", encoding="utf-8", errors="backslashreplace") as stream:
                    stream.write(markdown)
            except OSError as error:
                raise InputError(f"cannot write $GITHUB_STEP_SUMMARY: {error.strerror}") from None

    def _stored(self) -> dict[str, Any]:
        if not self._accepted.exists():
            return {}
        try:
            stored: dict[str, Any] = json.loads(read_text(self._accepted))
            if stored["commit"].isalnum():
                return stored
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise InputError(f"{self._accepted} is damaged; {_ACCEPTING} starts again from HEAD")


def head_commit() -> str:
    if commit := commit_of(Path.cwd()):
        return commit
    raise InputError("the nightly job compares commits, so it needs a git repository with one")
