"""A stand-in for GitHub's API on loopback, with the comments of pull request 7 of o/r."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

BOT = "github-actions[bot]"
LOGINS = {"writer": BOT, "reader": BOT, "app": "perf[bot]"}

_COMMENTS = "/repos/o/r/issues/7/comments"


class StandIn(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments = []
        self.broken = {}  # A path that is listed here gets this status and body.
        self.mishaps = []  # The next requests that write get these statuses, bodies and headers.
        self.lost_answers = 0  # This many comments are added, but answered with an error.

    def add(self, login, body):
        user = login and {"login": login}
        self.comments.append({"id": len(self.comments) + 1, "user": user, "body": body})
        return self.comments[-1]

    def bodies(self):
        return [comment["body"] for comment in self.comments]


@contextmanager
def serving():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, server = urlsplit(self.path), self.server
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if url.path in server.broken:
            self.send(*server.broken[url.path])
        elif token not in LOGINS:
            self.send(401, {"message": "Bad credentials"})
        elif url.path == "/graphql":
            self.send(200, {"data": {"viewer": {"login": LOGINS[token]}}})
        elif (self.command, url.path) == ("GET", _COMMENTS):
            self.send_page(parse_qs(url.query))
        elif server.mishaps:
            self.send(*server.mishaps.pop(0))
        elif token == "reader":
            self.send(403, {"message": "Resource not accessible by integration"})
        elif len(sent["body"]) > 65_536:
            self.send(422, {"message": "Body is too long (maximum is 65536 characters)"})
        elif (self.command, url.path) == ("POST", _COMMENTS):
            added = server.add(LOGINS[token], sent["body"])
            self.send(
                *((502, b"") if len(server.comments) <= server.lost_answers else (201, added))
            )
        elif self.command == "PATCH":
            # As on GitHub, a token that may write can edit anybody's comment.
            comment = server.comments[int(url.path.removeprefix("/repos/o/r/issues/comments/")) - 1]
            comment["body"] = sent["body"]
            self.send(200, comment)
        else:
            self.send(404, {"message": "Not Found"})

    do_GET = do_POST = do_PATCH = answer

    def send_page(self, query):
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        following = f'<{self.server.url}{_COMMENTS}?per_page={size}&page={page + 1}>; rel="next"'
        links = {"Link": following} if page * size < len(self.server.comments) else {}
        self.send(200, self.server.comments[(page - 1) * size : page * size], links)

    def send(self, status, content, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass
