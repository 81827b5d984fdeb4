"""One gate of a workflow: what tells it from the others, its files, and what to say of it."""

import hashlib
import itertools
import json
import os
import re
import textwrap
from pathlib import Path

from pydantic import BaseModel

from .. import exit_codes
from ..atomic import write_text
from ..errors import InputError
from ..formats.cutting import shortened, size_of
from ..formats.readers import load_any
from ..formats.readers.json_text import parse_json, validated
from ..formats.writers.markdown import SUMMARY_BYTES, escape, write_comparison
from ..report.comparison import Comparison
from ..report.environment import flat
from ..text_files import read_text

_FILE = "outcome.json"
_MOST_ERROR_BYTES = 20_000


class Outcome(BaseModel):
    folder: Path
    key: str  # It is the same for this gate in every run, and for no other gate.
    title: str
    exit_code: int = exit_codes.UNDECIDED
    error: str = ""

    @classmethod
    def load(cls, folder: Path) -> "Outcome":
        stored = validated(cls, parse_json(read_text(folder / _FILE)), str(folder / _FILE))
        return stored.model_copy(update={"folder": folder})

    def save(self) -> None:
        write_text(self.folder / _FILE, self.model_dump_json())

    @property
    def comparison_file(self) -> Path:
        return self.folder / "comparison.json"

    @property
    def page(self) -> Path:
        """The file's name becomes the artifact's, which must be the only one in its run."""
        words = re.findall("[A-Za-z0-9]+", f"{self.title:.60} {self.key:.8}")
        attempt = os.environ.get("GITHUB_RUN_ATTEMPT", "1")
        return self.folder / f"{'-'.join(['opbench', *words, attempt])}.html"

    def comparison(self) -> Comparison | None:
        stored = load_any(self.comparison_file) if self.comparison_file.exists() else None
        return stored if isinstance(stored, Comparison) else None

    def summary(self) -> str:
        """Only the summary gives the error, as GitHub hides secrets there but not in comments."""
        error = textwrap.indent(shortened(self.error, _MOST_ERROR_BYTES), "    ")
        return self.markdown(SUMMARY_BYTES, closing=f"\nIt said:\n\n{error}\n" if error else "")

    def markdown(self, most_bytes: int, opening: str = "", closing: str = "") -> str:
        opening += f"**opbench: {escape(self.title)}**\n\n"
        comparison = self.comparison()
        if not comparison or comparison.exit_code != self.exit_code:
            what = "did not finish" if comparison else "could not run"
            opening += f"### The gate {what} (exit code {self.exit_code})\n"
        room = most_bytes - size_of(opening + closing)
        return opening + (write_comparison(comparison, room) if comparison else "") + closing


def claim_folder(results: Path, name: str, matrix: str) -> Outcome:
    """Gates that share a job and a name are numbered in the order in which they run.

    Their flags would tell them apart too, but changing one would leave a stale comment behind.
    """
    workflow, job = (os.environ.get(each, "") for each in ("GITHUB_WORKFLOW", "GITHUB_JOB"))
    workflow_file = os.environ.get("GITHUB_WORKFLOW_REF", workflow).partition("@")[0]
    values = _values_in(matrix)
    title = name or " / ".join(filter(None, [workflow, job])) or "gate"
    title += f" ({', '.join(map(str, values.values()))})" if values else ""
    for number in itertools.count(1):
        identity = json.dumps([workflow_file, job, values, name, number], sort_keys=True)
        key = hashlib.sha256(identity.encode()).hexdigest()[:16]
        try:
            (results / key).mkdir(parents=True)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot make a folder in {results}: {error.strerror}") from None
    title = shortened(title) + (f", gate {number}" if number > 1 else "")
    return Outcome(folder=results / key, key=key, title=title)


def _values_in(matrix: str) -> dict[str, object]:
    """A job without a matrix gives `null`."""
    values = parse_json(matrix or "null")
    return dict(flat(values)) if isinstance(values, dict) else {}
