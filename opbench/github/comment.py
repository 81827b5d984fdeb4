"""Keeps one comment on the pull request for each gate."""

import re

from ..formats.writers.markdown import COMMENT_BYTES
from . import workflow
from .api import Api
from .event import PullRequest
from .outcome import Outcome


def update_comment(api: Api, pull_request: PullRequest, outcome: Outcome, page_url: str) -> str:
    """Returns a sentence that says what was done."""
    repository, login = workflow.required("GITHUB_REPOSITORY"), api.own_login()
    body = _body_of(outcome, pull_request, page_url)
    for comment in api.comments(repository, pull_request.number):
        # Anybody can quote or copy the marker, so the author must match too.
        marker = re.match(rf"<!-- opbench {outcome.key} run (\d+) -->", comment.body or "")
        if marker and comment.user and comment.user.login == login:
            if int(marker[1]) > workflow.run_number():
                return "A later run has written the comment, so it stays."
            api.edit_comment(repository, comment, body)
            return "Updated the comment."
    api.add_comment(repository, pull_request.number, body)
    return "Added a comment."


def _body_of(outcome: Outcome, pull_request: PullRequest, page_url: str) -> str:
    links = {"the run's summary and log": workflow.run_url(), "the HTML page": page_url}
    shown = " and ".join(f"[{text}]({url})" for text, url in links.items() if url)
    footer = f"\nFor commit {pull_request.head.sha}." + (f" See {shown}.\n" if shown else "\n")
    marker = f"<!-- opbench {outcome.key} run {workflow.run_number()} -->\n"
    return outcome.markdown(COMMENT_BYTES, marker, footer)
