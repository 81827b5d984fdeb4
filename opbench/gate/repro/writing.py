"""Chooses the rows that get a script, and writes each one's files."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...atomic import replacing, writable_target, write_text
from ...formats.views.grid import one_line
from ...report.comparison import Comparison, Row
from ...report.recorded import is_call
from ...suite.recorded import TORCHS_NAMESPACES
from ..sides import Side
from ..trial import Trial
from ..variables import without_secrets
from .bug_report import bug_report, measured, subject_of
from .script import Script
from .statements import TimeitCode, statement_script

_LONGEST_STEM = 80


@dataclass
class Reproducer:
    folder: Path
    comparison: Comparison
    sides: Sequence[Side]
    timeit_code: TimeitCode | None

    def write(self, row: Row, trial: Trial) -> Path | None:
        """Returns the script's path, or None if a script could not time what the gate timed."""
        if row.mode != "eager" or trial.settings.cold_cache or not (row.count or self.timeit_code):
            return None
        stem = self._new_stem(row)
        if not (script := self._script(row, trial, stem)):
            return None
        file = self.folder / f"{stem}.py"
        commands = list(_commands(self.sides, file.name))
        comment = [f"{subject_of(row)}: {measured(row)}.", *commands]
        text = script.text(comment, row.threads or 1)
        for name, data in script.data.items():
            with replacing(writable_target(self.folder / name)) as stream:
                stream.write(data)
        write_text(file, text)
        report = bug_report(self.comparison, row, text, commands, list(script.data))
        write_text(self.folder / f"{stem}.md", report)
        return file

    def _script(self, row: Row, trial: Trial, stem: str) -> Script | None:
        changes_inputs = any(job.restores for job in trial.jobs)
        if self.timeit_code:
            return statement_script(self.timeit_code, row, changes_inputs)
        if not is_call(row) or row.operator.partition(".")[0] not in TORCHS_NAMESPACES:
            return None
        from .calls import call_script  # Only it needs NumPy, which is slow to import.

        base, head = (job.case.for_worker()["arguments"] for job in trial.jobs)
        is_one_call = base["call"]["invocation"] == head["call"]["invocation"]
        return call_script(head, row, stem, changes_inputs) if is_one_call else None

    def _new_stem(self, row: Row) -> str:
        """A script must not be named as a module that it imports, as timeit.py would be."""
        name = row.name if is_call(row) else f"{row.name} {row.variant}"
        prefix = "minor_" if row.is_minor else "slower_"
        stem = prefix + re.sub("[^A-Za-z0-9]+", "_", name).strip("_")[:_LONGEST_STEM]
        # An earlier script may have been edited, and a file system may ignore case.
        taken = {it.name.lower().partition(".")[0] for it in self.folder.glob("*")}
        numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
        return next(each for each in (stem, *numbered) if each.lower() not in taken)


def _commands(sides: Sequence[Side], script: str) -> Iterator[str]:
    """Where the sides are different code, a statement may need each side's own."""
    has_two_trees = len({side.codebase.root for side in sides}) > 1
    for role, side in zip(("base", "head"), sides, strict=True):
        variables = without_secrets(dict(side.codebase.variables))
        words = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        which = f", with the code of {one_line(side.label)}" if has_two_trees else ""
        yield f"{' '.join([*words, shlex.quote(side.codebase.python), script])}  # {role}{which}"
