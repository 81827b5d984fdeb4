"""A model's shapes as a YAML suite for the bundled benchmarks."""

import json
from typing import Any

from ..formats.views.grid import one_line


def unmatched_calls(outline: dict[str, Any]) -> str:
    return one_line(
        ", ".join(f"{name} ({count:,})" for name, count in outline["unmatched"].items())
    )


def config_text(model: str, outline: dict[str, Any]) -> str:
    lines = [f"# The calls of {one_line(model)}. Run them with `opbench run --config FILE`."]
    if outline["unmatched"]:
        lines.append(f"# No benchmark fits these calls: {unmatched_calls(outline)}")
    for operator, rows in outline["suite"].items():
        lines += ["", f"{operator}:", "  - tags: [short]", "    rows:"]
        for params, count in rows:
            # Every text here is one of the benchmarks' own words, so none needs quotes.
            row = json.dumps(params).replace('"', "")
            lines.append(f"      - {row}  # {count} call{'s' * (count > 1)}")
    return "\n".join(lines) + "\n"
