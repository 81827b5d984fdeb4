"""The cases of a recorded suite, and the case of the model itself."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...model_parts import WHOLE_MODEL
from ..case import params_key
from ..catalogue import ListedCase, Listing, Recorded, Source
from ..filters import DEFAULT_TAG, Filter

if TYPE_CHECKING:
    from .layout import Call
    from .reading import RecordedSuite

REPLAY, CALL_CLASS = Source("replay"), "RecordedCall"


def calls_listing(
    suite: "RecordedSuite",
    file: str,
    trusted_files: Sequence[str],
    keep: Filter,
    machine: str | None,
) -> Listing:
    """`machine` is this CPU's name. The model's time on another one would mislead."""
    recording = suite.recording
    model_us = recording["model_us"] if recording["cpu"] == machine else None
    code = [zlib.crc32(ascii(file).encode())]  # The same call in two suites stays two cases.

    def case_of(call: "Call") -> ListedCase:
        storages = call["invocation"]["storages"] if "invocation" in call else []
        return {
            "operator": call["operator"],
            "name": call["name"],
            "params": dict(call["params"]),
            "tags": [DEFAULT_TAG],
            "direction": call["direction"],
            "arguments": {
                "call": call,
                "values_file": str(suite.values_file),
                "places": {key: suite.places[key] for it in storages if (key := it["values"])},
                "trusted_files": list(trusted_files),
            },
            "can_run": True,
            "code": code,
            "recorded": Recorded(
                call["count"], call["module"], model_us, recording["threads"], call["share"]
            ),
        }

    return _listing(CALL_CLASS, REPLAY, file, list(map(case_of, recording["calls"])), keep)


def model_listing(
    name: str, source: Source, file: str, has_backward: bool, keep: Filter
) -> Listing:
    case: ListedCase = {
        "operator": name,
        "name": name,
        "params": {"part": WHOLE_MODEL}
        | ({"passes": "forward and backward"} if has_backward else {}),
        "tags": [DEFAULT_TAG],
        "direction": "forward",
        "arguments": {},
        "can_run": True,
        "code": [zlib.crc32(source.key.encode())],
        "recorded": Recorded(is_whole_model=True),
    }
    return _listing(source.key, source, file, [case], keep)


def on_the_values_of(other: Listing, own: Listing) -> Listing:
    """A call that two sides make is timed on one side's values, so that the outputs compare."""
    theirs = {(case["operator"], params_key(case["params"])): case for case in other.cases}

    def shared(case: ListedCase) -> ListedCase:
        twin = theirs.get((case["operator"], params_key(case["params"])))
        if not twin or any("invocation" not in it["arguments"]["call"] for it in (case, twin)):
            return case
        call, given = case["arguments"]["call"], twin["arguments"]
        invocation = given["call"]["invocation"] | {"settings": call["invocation"]["settings"]}
        arguments = given | {
            "call": call | {"invocation": invocation},
            "trusted_files": case["arguments"]["trusted_files"],
        }
        return {**case, "direction": twin["direction"], "arguments": arguments}

    return replace(own, cases=list(map(shared, own.cases)))


def _listing(key: str, source: Source, file: str, cases: list[ListedCase], keep: Filter) -> Listing:
    kept = [
        case
        for case in cases
        if keep.keeps_operator(case["operator"]) and keep.keeps_tags(case["tags"])
        if keep.keeps_direction(case["direction"])
        if keep.keeps_device({"device": "cpu"} | case["params"])
    ]
    return Listing(key, source, file, kept, {case["operator"]: case["tags"] for case in cases})
