"""What a page is made of, and its assembly.

Users' text reaches the page in two ways only: escaped here, or as JSON that page.js sets as text.
"""

import html
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....errors import import_extra
from ....report.environment import Environment, flat, parts_of
from ...views.grid import one_line

Tone = Literal["good", "bad", "unsure"]
Figure = dict[str, Any]  # plotly's: data and layout

_FINDINGS_SHOWN = 8
_OFFLINE = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


class Findings(NamedTuple):
    heading: str
    tone: Tone
    items: Sequence[str]


@dataclass
class Grid:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()
    tones: Sequence[Tone | None] = ()
    # For each row, the label of the figure that a click on it brings up.
    links: Sequence[str] = ()
    footer: str = ""


@dataclass
class Chart:
    """One figure at a time, of many: only that one is drawn."""

    title: str
    caption: str
    figures: dict[str, Figure] = field(default_factory=dict)
    texts: Sequence[str] = ()  # to show on hovering, by x


def page(
    title: str,
    headline: str,
    tone: Tone,
    findings: Sequence[Findings],
    sections: Sequence[Grid | Chart],
    environments: Mapping[str, Environment],
) -> str:
    plotly = import_extra("plotly.offline", "html").get_plotlyjs()
    shown = [*sections, _environment_grid(environments)]
    data = [
        _as_data(each) for each in shown if (each.rows if isinstance(each, Grid) else each.figures)
    ]
    # With no "<" in it, no text can end the script element.
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    style, script = (
        Path(__file__).with_name(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_OFFLINE}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title)}</title>
<style>{style}</style>
</head>
<body>
<header class="{tone}"><p>{_text(title)}</p><h1>{_text(headline)}</h1></header>
<div id="findings">{"".join(_findings(each) for each in findings if each.items)}</div>
<main><noscript>The tables and charts need JavaScript.</noscript></main>
<script type="application/json" id="sections">{payload}</script>
<script>{_in_ascii(plotly)}</script>
<script>{_in_ascii(script)}</script>
</body>
</html>
"""


def label(text: str) -> str:
    """Escapes it for plotly, which reads some HTML in the text that it draws."""
    return html.escape(one_line(text), quote=False)


def _text(text: str) -> str:
    return html.escape(one_line(text)).encode("ascii", "xmlcharrefreplace").decode()


def _in_ascii(script: str) -> str:
    """In ASCII, the file is right whatever the encoding of standard output."""
    return re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], script)


def _findings(findings: Findings) -> str:
    items = [f"<li>{_text(item)}</li>" for item in findings.items]
    first, rest = "".join(items[:_FINDINGS_SHOWN]), items[_FINDINGS_SHOWN:]
    more = f"<details><summary>{len(rest):,} more</summary><ul>{''.join(rest)}</ul></details>"
    more = more if rest else ""
    heading = f"<h2>{_text(findings.heading)} ({len(items):,})</h2>"
    return f'<section class="{findings.tone}">{heading}<ul>{first}</ul>{more}</section>'


def _environment_grid(environments: Mapping[str, Environment]) -> Grid:
    facts = [dict(flat(_with_machines_named(each))) for each in environments.values()]
    names = dict.fromkeys(name for each in facts for name in each)
    rows = [[name, *(str(each.get(name, "-")) for each in facts)] for name in names]
    return Grid("Environment", ["fact", *environments], rows)


def _with_machines_named(environment: Environment) -> dict[str, object]:
    kept = {name: value for name, value in environment.items() if name != "imported_from"}
    kept.pop("machines", None)
    parts = parts_of(environment)
    for number, machine in enumerate(parts if parts != [environment] else [], 1):
        own = machine.items()
        kept[f"part {number}"] = {k: v for k, v in own if kept.get(k) != v and k != "imported_from"}
    return kept


def _as_data(section: Grid | Chart) -> dict[str, Any]:
    if isinstance(section, Chart):
        return vars(section) | {"figures": list(section.figures.items())}
    return vars(section) | {"numeric": list(section.numeric)}
