"""The worker's request loop."""

import os
import sys
import traceback
from contextlib import suppress
from typing import BinaryIO

from ..errors import InputError
from ..suite.benchmark import Skip
from . import devices, dynamo
from .forking import Preloaded
from .hygiene import prepare_process
from .protocol import REPEATABLE, Reply, Restart, Resume, Startup, decode_request, encode_reply
from .session import Session

# Frames that lead to the user's code. The first one after them is where an error is placed.
_OWN_FILES = (
    *(os.path.dirname(__file__), "<frozen importlib", "importlib" + os.sep),
    *(os.path.join("opbench", folder, "") for folder in ("compat", "profiled_models", "recording")),
    os.path.join("torch", "nn", "modules", "module.py"),
    os.path.join("opbench", "measure", "in_process.py"),
)


def serve(config: Startup, preloaded: Preloaded | None) -> None:
    prepare_process(config["parent"])
    dynamo.watcher.may_reset = True
    for descriptor in (config["requests"], config["replies"]):
        os.set_inheritable(descriptor, False)
    with open(config["requests"], "rb") as requests, open(config["replies"], "wb") as replies:
        _Server(config, requests, replies, preloaded).serve()


class _Server:
    def __init__(
        self, config: Startup, requests: BinaryIO, replies: BinaryIO, preloaded: Preloaded | None
    ) -> None:
        self._requests, self._replies, self._pid = requests, replies, os.getpid()
        self._session = Session(config, self._pause)
        self._preloaded = preloaded
        if preloaded:
            preloaded.restart = self._ask_for_restart

    def serve(self) -> Resume:
        for line in self._requests:
            try:
                if isinstance(request := decode_request(line), Resume):
                    return request
                if self._preloaded and not isinstance(request, REPEATABLE):
                    self._preloaded.restart = None
                reply: Reply = {"ok": self._session.answer(request)}
            except BaseException as error:  # Even sys.exit() costs only this result.
                reply = reply_to_error(error)
            self._send(reply)
        os._exit(0)

    def _pause(self, answer: object) -> Resume:
        """Answers the current request early, and serves others until one resumes it.

        What the paused code then returns is the answer to the request that resumed it.
        """
        self._send({"ok": answer})
        return self.serve()

    def _ask_for_restart(self, kind: Restart) -> None:
        self._send({"restart": kind})
        os._exit(0)

    def _send(self, reply: Reply) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # A benchmark may have closed or replaced it.
                stream.flush()
        if os.getpid() != self._pid:  # A benchmark forked, and the child came back here.
            os._exit(0)
        self._replies.write(encode_reply(reply))
        self._replies.flush()


def reply_to_error(error: BaseException) -> Reply:
    if isinstance(error, Skip):
        return {"skip": str(error) or "skipped"}
    return {
        "error": _describe(error),
        "traceback": "".join(traceback.format_exception(error, limit=-20))[-4000:],
        "bad_input": _on_one_line(str(error)) if isinstance(error, InputError) else None,
        "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
        "is_fatal": devices.is_broken(),
    }


def _on_one_line(text: str) -> str:
    return " ".join(text.split())[:500]


def _describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        what = f"called sys.exit({error.code!r})"
    else:
        what = f"{type(error).__name__}: {error}".removesuffix(": ")
    places = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not any(own in frame.filename for own in _OWN_FILES)
    ]
    where = f" ({os.path.basename(places[0].filename)}:{places[0].lineno})" if places else ""
    return _on_one_line(devices.explained(what)) + where
