"""The worker's request loop."""

import os
import sys
import traceback
from contextlib import suppress

from ..errors import InputError
from ..suite.benchmark import Skip
from . import devices
from .hygiene import prepare_process
from .protocol import Reply, Startup, decode_request, encode_reply
from .session import Session

# Frames that lead to the user's code. The first one after them is where an error is placed.
_OWN_FILES = (
    *(os.path.dirname(__file__), "<frozen importlib", "importlib" + os.sep),
    *(os.path.join("opbench", folder, "") for folder in ("compat", "models")),
    os.path.join("torch", "nn", "modules", "module.py"),
)


def serve(config: Startup) -> None:
    prepare_process(config["parent"])
    session, pid = Session(config), os.getpid()
    for descriptor in (config["requests"], config["replies"]):
        os.set_inheritable(descriptor, False)
    with open(config["requests"], "rb") as requests, open(config["replies"], "wb") as replies:
        for line in requests:
            reply = _answer(session, line)
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):  # A benchmark may have closed or replaced it.
                    stream.flush()
            if os.getpid() != pid:  # A benchmark forked, and the child came back here.
                os._exit(0)
            replies.write(encode_reply(reply))
            replies.flush()
    os._exit(0)


def _answer(session: Session, line: bytes) -> Reply:
    try:
        return {"ok": session.answer(decode_request(line))}
    except Skip as skip:
        return {"skip": str(skip) or "skipped"}
    except BaseException as error:  # Even sys.exit() costs only this result.
        return {
            "error": _describe(error),
            "traceback": traceback.format_exc(limit=-20)[-4000:],
            "bad_input": _on_one_line(str(error)) if isinstance(error, InputError) else None,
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
    return _on_one_line(what) + where
