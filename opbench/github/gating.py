"""Runs `opbench gate` with the action's inputs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import click

from .. import exit_codes
from ..errors import InputError
from ..formats.views.verdicts import headline
from ..formats.writers import render
from ..git import top_level
from ..suite.recorded.paths import file_in
from ..suite.sources import find_sources, find_suites, holds_pytest_benchmarks
from . import workflow
from .base import find_base
from .event import read_event
from .outcome import Outcome

_LAUNCHER = Path(__file__).with_name("launch.py")
_OWN_FLAG = re.compile(r"-o|(--base|--output|--format)(=|$)")
# With one of these, the cases are named, or the bundled ones can differ between the sides.
_NEEDS_NO_PATH = re.compile(r"(--pytest|--head|--head-env|--base-env)(=|$)")
_LOG_LINES_KEPT = 60


@dataclass(frozen=True)
class Inputs:
    paths: str
    args: str
    base: str
    python: str


def gate(inputs: Inputs, outcome: Outcome) -> None:
    """Fills in the outcome and its files, whether or not the gate can run."""
    try:
        command = _command_for(inputs, outcome)
    except InputError as error:
        outcome.exit_code, log = exit_codes.BAD_INPUT, str(error)
    else:
        outcome.exit_code, log = _run(command, outcome.page)
    comparison = outcome.comparison()
    if comparison:
        click.echo(render(comparison, "table"), nl=False)
    if not comparison or comparison.exit_code != outcome.exit_code:
        outcome.error = log.strip()
        workflow.annotate("error", outcome.error or "the gate stopped without a word")
    elif outcome.exit_code != exit_codes.OK:
        workflow.annotate("error", "\n".join([headline(comparison), *comparison.why_undecided()]))


def _command_for(inputs: Inputs, outcome: Outcome) -> list[str]:
    given = [*_words_of(inputs.paths, "paths"), *_words_of(inputs.args, "args")]
    if flag := next(filter(_OWN_FLAG.match, given), None):
        raise InputError(
            f"the action cannot take {flag!r}, as it sets --base, --output and --format itself; "
            "it has the input `base` and the output `results`"
        )
    if not (python := shutil.which(inputs.python)):
        raise InputError(f"there is no Python interpreter at {inputs.python!r}")
    base = find_base(inputs.base.strip(), read_event())
    click.echo(f"Gating against {base}")
    if not (inputs.paths.strip() or base.startswith("python:") or any(map(_names_cases, given))):
        given = [*_default_paths(), *given]
    own = [f"--base={base}", f"--output={outcome.comparison_file}", "--format=html"]
    launch = [sys.executable, "-I", "-X", "utf8", str(_LAUNCHER), os.path.abspath(python)]
    return [*launch, "gate", *own, *given]


def _names_cases(word: str) -> bool:
    return bool(_NEEDS_NO_PATH.match(word)) or os.path.exists(file_in(Path(word)))


def _default_paths() -> list[str]:
    here = Path.cwd()
    if any((folder / "opbench/kernels").is_dir() for folder in (here, top_level(here) or here)):
        return []  # This is opbench itself, whose benchmarks are the bundled ones.
    has_files = find_sources([here]) or find_suites([here])
    if holds_pytest_benchmarks([here]):
        if has_files:
            workflow.annotate("warning", "only tests are gated; classes need a step with `paths`")
        return ["--pytest", "."]
    if has_files:
        return ["."]
    raise InputError(f"found no benchmarks in {here}; name them in the input `paths`")


def _words_of(text: str, name: str) -> list[str]:
    """Quotes group words as they do in a shell, but nothing is expanded or run."""
    try:
        return shlex.split(text.replace("\\\n", " "))
    except ValueError as error:
        raise InputError(f"cannot split the input `{name}` into words: {error}") from None


def _run(command: list[str], page: Path) -> tuple[int, str]:
    """The exit code, and the end of the log, which is also shown as it comes."""
    # Benchmarks and builds have no business with the token, or with this step's summary.
    hidden = (workflow.TOKEN, workflow.SUMMARY)
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    last_lines: deque[str] = deque(maxlen=_LOG_LINES_KEPT)
    with (
        page.open("wb") as html,
        subprocess.Popen(command, stdout=html, stderr=subprocess.PIPE, env=environment) as process,
    ):
        for line in process.stderr or ():
            last_lines.append(line.decode(errors="replace"))
            click.echo(last_lines[-1], err=True, nl=False)
    if not page.stat().st_size:
        page.unlink()
    # A signal is reported as a shell would report it.
    code = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return code, "".join(last_lines)
