"""The worker's request loop."""

import os
import sys
import traceback
from contextlib import suppress
from typing import Any

from ..suite.benchmark import Skip
from . import protocol
from .hygiene import prepare_process
from .session import Session

# Frames that lead to the user's code. The first one after them is where an error is placed.
_OWN_FILES = (
    *(os.path.dirname(__file__), "<frozen importlib", "importlib" + os.sep),
    *(os.path.join("opbench", folder, "") for folder in ("compat", "models")),
    os.path.join("torch", "nn", "modules", "module.py"),
)


def serve(config: dict[str, Any]) -> None:
    prepare_process(config["parent"])
    session = Session(config["threads"], config["mode"], config["sweep_bytes"], config["side"])
    pid = os.getpid()
    for descriptor in (config["requests"], config["replies"]):
        os.set_inheritable(descriptor, False)
    with open(config["requests"], "rb") as requests, open(config["replies"], "wb") as replies:
        for line in requests:
            reply = _answer(session, line)
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):  # a benchmark may have closed or replaced it
                    stream.flush()
            if os.getpid() != pid:  # a benchmark forked, and the child came back here
                os._exit(0)
            replies.write(protocol.encode(reply))
            replies.flush()
    os._exit(0)


def _answer(session: Session, line: bytes) -> dict[str, Any]:
    try:
        request = protocol.decode(line)
        return {"ok": getattr(session, request.pop("do"))(**request)}
    except Skip as skip:
        return {"skip": str(skip) or "skipped"}
    except BaseException as error:  # even sys.exit() costs only this result
        return {"error": _describe(error), "traceback": traceback.format_exc(limit=-20)[-4000:]}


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
    return " ".join(what.split())[:500] + where
