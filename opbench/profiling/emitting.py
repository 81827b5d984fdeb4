"""A model's shapes as a YAML suite for the bundled benchmarks."""

import json

from ..formats.views.grid import one_line
from ..models import Outline


def unmatched_calls(outline: Outline) -> str:
    return one_line(
        ", ".join(f"{name} ({count:,})" for name, count in outline["unmatched"].items())
    )


def config_text(model: str, outline: Outline) -> str:
    lines = [f"# The calls of {one_line(model)}. Run them with `opbench run --config FILE`."]
    if outline["unmatched"]:
        lines.append(f"# No benchmark fits these calls: {unmatched_calls(outline)}")
    for operator, rows in outline["suite"].items():
        lines += ["", f"{operator}:", "  - tags: [short]", "    rows:"]
        for params, count in rows:
            # Every text here is one of the benchmarks' own words, so none needs quotes.
            row = json.dumps(params).replace('"', "")
            lines.append(f"      - {row}  # {count} {'calls' if count > 1 else 'call'}")
    return "\n".join(lines) + "\n"
