"""The variables, files and log lines through which a step talks to GitHub's runner."""

import os
import uuid
from typing import Literal

import click

from ..errors import InputError

TOKEN = "OPBENCH_GITHUB_TOKEN"
SUMMARY = "GITHUB_STEP_SUMMARY"

_LOG_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})


def required(variable: str) -> str:
    if value := os.environ.get(variable):
        return value
    raise InputError(f"${variable} is not set; GitHub's runner sets it for every step")


def run_number() -> int:
    """A later run has a higher one. Running it again keeps its number."""
    text = os.environ.get("GITHUB_RUN_ID", "")
    return int(text) if text.isdecimal() else 0


def run_url() -> str | None:
    server, repository = os.environ.get("GITHUB_SERVER_URL"), os.environ.get("GITHUB_REPOSITORY")
    is_known = server and repository and run_number()
    return f"{server}/{repository}/actions/runs/{run_number()}" if is_known else None


def annotate(level: Literal["warning", "error"], message: str) -> None:
    """The message stays on one line, so that none of it can pass for another command."""
    click.echo(f"::{level} title=opbench::{message.translate(_LOG_ESCAPES)}")


def set_output(name: str, value: object) -> None:
    end = uuid.uuid4().hex
    _append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")


def add_to_summary(markdown: str) -> None:
    _append(SUMMARY, markdown)


def _append(variable: str, text: str) -> None:
    """A file that cannot be written must not cost the verdict."""
    if path := os.environ.get(variable):
        try:
            with open(path, "ab") as stream:
                stream.write(text.encode(errors="backslashreplace"))
        except OSError as error:
            annotate("warning", f"cannot write ${variable}: {error.strerror}")
