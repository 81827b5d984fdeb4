"""Messages between the controller and a worker: one JSON object per line, on their own pipes.

A request is {"do": name, ...arguments}. The reply is {"ok": value}, {"skip": reason} or
{"error": reason, "traceback": text}.
"""

import json
from typing import Any

VERSION = 2


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps({"protocol": VERSION, **message}).encode() + b"\n"


def decode(line: bytes) -> dict[str, Any]:
    message: dict[str, Any] = json.loads(line)
    if (version := message.pop("protocol", None)) != VERSION:
        raise ValueError(f"protocol {version}, not {VERSION}: opbench was upgraded during the run")
    return message
