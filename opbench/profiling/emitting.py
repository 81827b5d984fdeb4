"""A model's shapes as a YAML suite for the bundled benchmarks."""

import json
import shlex
import zlib

from ..formats.views.grid import counted, one_line
from ..profiled_models import BUNDLED_MODELS, Outline

_STAMP = "\n# --emit-config replaces this file only while it is unedited: "


def shortfall(model: str, outline: Outline) -> list[str]:
    """What the suite lacks. Even a few calls, such as convolutions, may be most of the time."""
    if not outline["unmatched"]:
        return []
    calls = counted(sum(outline["unmatched"].values()), "call")
    lines = [f"no bundled benchmark fits {calls}: {_unmatched_calls(outline)}"]
    if model not in BUNDLED_MODELS:  # `record` takes only a file.
        lines.append(
            f"for a suite of every call, use: opbench record {shlex.quote(model)} -o suite/"
        )
    return lines


def _unmatched_calls(outline: Outline) -> str:
    return one_line(
        ", ".join(f"{name} ({count:,})" for name, count in outline["unmatched"].items())
    )


def config_text(model: str, outline: Outline) -> str:
    lines = [f"# The calls of {one_line(model)}. Run them with `opbench run --config FILE`."]
    if outline["unmatched"]:
        lines.append(f"# No benchmark fits these calls: {_unmatched_calls(outline)}")
    for operator, rows in outline["suite"].items():
        lines += ["", f"{operator}:", "  - tags: [short]", "    rows:"]
        for params, count in rows:
            # Every text here is one of the benchmarks' own words, so none needs quotes.
            row = json.dumps(params).replace('"', "")
            lines.append(f"      - {row}  # {count} {'calls' if count > 1 else 'call'}")
    return _stamped("\n".join(lines) + "\n")


def is_as_written(earlier: str, new: str) -> bool:
    """Whether `new` can replace the earlier config without losing anything that a user typed."""
    body = earlier.partition(_STAMP)[0]
    return not earlier or _stamped(body) == earlier or _stamped(earlier) == new


def _stamped(text: str) -> str:
    return f"{text}{_STAMP}{zlib.crc32(text.encode()):08x}\n"
