"""Keeps one comment on the pull request for each gate."""

import re
import time

from ..formats.writers.markdown import COMMENT_BYTES
from . import workflow
from .api import Api, ApiError
from .event import PullRequest
from .outcome import Outcome

_RETRIES = 2
_LONGEST_WAIT_SECONDS = 120


def update_comment(api: Api, pull_request: PullRequest, outcome: Outcome, page_url: str) -> str:
    """Returns a sentence that says what was done.

    Each try looks for the comment anew, since a request that failed may still have added it.
    """
    body = _body_of(outcome, pull_request, page_url)
    for retry in range(_RETRIES):
        try:
            return _write(api, pull_request, outcome, body)
        except ApiError as error:
            if error.wait is None or error.wait > _LONGEST_WAIT_SECONDS:
                raise
            time.sleep(min(error.wait * 2**retry, _LONGEST_WAIT_SECONDS))
    return _write(api, pull_request, outcome, body)


def _write(api: Api, pull_request: PullRequest, outcome: Outcome, body: str) -> str:
    repository, login = workflow.required("GITHUB_REPOSITORY"), api.own_login()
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
