"""The few calls to GitHub's API that a comment needs."""

import http.client
import itertools
import json
import os
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

_ACTIONS_BOT = "github-actions[bot]"
_TIMEOUT_SECONDS = 30


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.is_refusal = status in (401, 403, 404)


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
        with suppress(ApiError):
            match self._call("POST", url, {"query": "query { viewer { login } }"})[0]:
                case {"data": {"viewer": {"login": str(login)}}}:
                    return login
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
                raise ApiError(f"HTTP {error.code}, {_message_in(error)}", error.code) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ApiError(f"no usable answer from {self._url} ({error})") from None


def _message_in(error: urllib.error.HTTPError) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError, http.client.HTTPException):
        return str(json.load(error)["message"])[:200].rstrip(".")
    return error.reason
