"""The event that started the workflow, as far as a gate needs it."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from ..errors import InputError
from ..formats.readers.json_text import parse_json, validated
from ..text_files import read_text

Commit = Annotated[str, Field(pattern="^[0-9a-f]{40,64}$")]


class Branch(BaseModel):
    sha: Commit
    ref: str = ""


class PullRequest(BaseModel):
    number: int
    base: Branch
    head: Branch


class MergeGroup(BaseModel):
    base_sha: Commit


class Repository(BaseModel):
    default_branch: str = ""


class Event(BaseModel):
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    before: Commit | None = None  # It is all zeros for the push that creates a branch.
    repository: Repository = Repository()


def read_event() -> Event:
    """Outside GitHub there is no event, which is like a run started by hand."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return Event()
    text = read_text(Path(path))
    try:
        return validated(Event, parse_json(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
