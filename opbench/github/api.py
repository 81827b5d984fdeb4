"""The few calls to GitHub's API that a comment needs."""

import http.client
import itertools
import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

_ACTIONS_BOT = "github-actions[bot]"
_TIMEOUT_SECONDS = 30
_SECONDS_AFTER_LIMIT = 60  # GitHub asks for this much if its answer names no time.
_SECONDS_AFTER_FAULT = 2


class ApiError(Exception):
    def __init__(self, message: str, is_refusal: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.is_refusal = is_refusal
        self.wait = wait  # Seconds until another try may succeed. None if none would.


class RateLimitError(ApiError):
    pass


class User(BaseModel):
    login: str


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None  # A deleted account leaves none.


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url.rstrip("/"), token

    def own_login(self) -> str:
        """Only GraphQL tells that for every kind of token. A workflow's own is the usual one."""
        url = os.environ.get("GITHUB_GRAPHQL_URL") or f"{self._url}/graphql"
        try:
            match self._call("POST", url, {"query": "query { viewer { login } }"})[0]:
                case {"data": {"viewer": {"login": str(login)}}}:
                    return login
        except RateLimitError:  # GitHub may ban a client that goes on.
            raise
        except ApiError:
            pass
        return _ACTIONS_BOT

    def comments(self, repository: str, number: int) -> Iterator[Comment]:
        url = f"{self._url}/repos/{repository}/issues/{number}/comments?per_page=100"
        for page in itertools.count(1):
            answer, links = self._call("GET", f"{url}&page={page}")
            try:
                yield from TypeAdapter(list[Comment]).validate_python(answer)
            except ValidationError:
                raise ApiError("the answer is not a list of comments") from None
            if 'rel="next"' not in links:
                return

    def add_comment(self, repository: str, number: int, body: str) -> None:
        url = f"{self._url}/repos/{repository}/issues/{number}/comments"
        self._call("POST", url, {"body": body})

    def edit_comment(self, repository: str, comment: Comment, body: str) -> None:
        url = f"{self._url}/repos/{repository}/issues/comments/{comment.id}"
        self._call("PATCH", url, {"body": body})

    def _call(self, method: str, url: str, payload: object = None) -> tuple[Any, str]:
        """The answer's JSON, and its links to other pages."""
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        data = None if payload is None else json.dumps(payload).encode()
        try:
            request = urllib.request.Request(url, data, headers, method=method)
            if token := self._token.strip():
                request.add_unredirected_header("Authorization", f"Bearer {token}")
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return json.load(response), response.headers.get("Link", "")
        except urllib.error.HTTPError as error:
            with error:
                raise _error_for(error) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            message = f"no usable answer from {self._url} ({error})"
            raise ApiError(message, wait=_SECONDS_AFTER_FAULT) from None


def _error_for(answer: urllib.error.HTTPError) -> ApiError:
    """A rate limit can have the status of a refusal. Only its headers or words tell them apart."""
    code, headers = answer.code, answer.headers
    message = f"HTTP {code}, {_message_in(answer)}"
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    if code == 429 or (code == 403 and (after or is_spent or "rate limit" in message.lower())):
        wait: float = _SECONDS_AFTER_LIMIT
        if after.isdecimal():
            wait = int(after)
        elif is_spent and reset.isdecimal():
            wait = max(int(reset) - time.time(), 0) + 1
        return RateLimitError(f"{message} (a rate limit, for {wait:.0f} s more)", wait=wait)
    return ApiError(message, code in (401, 403, 404), _SECONDS_AFTER_FAULT if code >= 500 else None)


def _message_in(error: urllib.error.HTTPError) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError, http.client.HTTPException):
        return str(json.load(error)["message"])[:200].rstrip(".")
    return error.reason
