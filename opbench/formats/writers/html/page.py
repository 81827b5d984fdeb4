"""Assembles a page.

Users' text reaches the page in two ways only: escaped here, or as JSON that scripts set as text.
"""

import html
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from ....errors import import_extra
from ....report.environment import Environment, flat, parts_of
from ...views.grid import one_line
from .parts import Banner, Chart, Finding, Findings, Grid, Line, Sheet

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements", "rows", "tables", "labels", "axes", "figures", "charts", "page")
_FINDINGS_SHOWN, _TOO_FEW_TO_FOLD = 5, 2
_OFFLINE = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)


def page(
    banner: Banner,
    findings: Sequence[Findings],
    sections: Sequence[Grid | Chart],
    environments: Mapping[str, Environment],
) -> str:
    plotly = import_extra("plotly.offline", "html").get_plotlyjs()
    shown = list(filter(_has_content, [*sections, _environment_grid(environments)]))
    # With no "<" in it, no text can end the script element.
    payload = json.dumps(shown, separators=(",", ":"), default=_as_data).replace("<", "\\u003c")
    script = "".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_OFFLINE}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(banner.title)}</title>
<style>{(_ASSETS / "page.css").read_text("utf-8")}</style>
</head>
<body>
<header class="{banner.tone}"><p>{_text(banner.title)}</p><h1>{_text(banner.headline)}</h1>
{_paragraphs(banner.lines)}</header>
<div id="findings">{"".join(_findings(each) for each in findings if each.items)}</div>
<main><noscript>The tables and charts need JavaScript.</noscript></main>
<script type="application/json" id="sections">{payload}</script>
<script>{_in_ascii(plotly)}</script>
<script>"use strict";{{
{_in_ascii(script)}}}</script>
</body>
</html>
"""


def _text(text: str) -> str:
    return html.escape(one_line(text)).encode("ascii", "xmlcharrefreplace").decode()


def _in_ascii(script: str) -> str:
    """In ASCII, the file is right whatever the encoding of standard output."""
    return re.sub(r"[^\x00-\x7f]", lambda found: json.dumps(found[0])[1:-1], script)


def _paragraphs(texts: Sequence[str]) -> str:
    return "".join(f"<p>{_text(text)}</p>" for text in texts)


def _code(command: str | None) -> str:
    """A quoted statement in it may have several lines."""
    lines = "\n".join(map(_text, (command or "").split("\n")))
    return f'<code class="command">{lines}</code>' if lines else ""


def _finding(finding: Finding) -> str:
    name = f"<b>{_text(finding.name)}</b>: " if finding.name else ""
    more = _paragraphs(finding.remarks) + _code(finding.command)
    return f"<li>{name}{_text(finding.text)}{more}</li>"


def _findings(findings: Findings) -> str:
    items = list(map(_finding, findings.items))
    count = len(items) if len(items) <= _FINDINGS_SHOWN + _TOO_FEW_TO_FOLD else _FINDINGS_SHOWN
    first, rest = "".join(items[:count]), items[count:]
    more = f"<details><summary>{len(rest):,} more</summary><ul>{''.join(rest)}</ul></details>"
    more = more if rest else ""
    heading = f"<h2>{_text(findings.heading)} ({len(items):,})</h2>"
    return f'<section class="{findings.tone}">{heading}<ul>{first}</ul>{more}</section>'


def _environment_grid(environments: Mapping[str, Environment]) -> Grid:
    facts = [dict(flat(_with_machines_named(each))) for each in environments.values()]
    names = dict.fromkeys(name for each in facts for name in each)
    rows = [Line([name, *(str(each.get(name, "-")) for each in facts)]) for name in names]
    return Grid("Environment", [Sheet(["fact", *environments], rows)])


def _with_machines_named(environment: Environment) -> dict[str, object]:
    kept = {name: value for name, value in environment.items() if name != "imported_from"}
    kept.pop("machines", None)
    parts = parts_of(environment)
    for number, machine in enumerate(parts if parts != [environment] else [], 1):
        own = machine.items()
        kept[f"part {number}"] = {k: v for k, v in own if kept.get(k) != v and k != "imported_from"}
    return kept


def _has_content(section: Grid | Chart) -> bool:
    if isinstance(section, Chart):
        return bool(section.figures)
    return any(table.rows for table in section.tables)


def _as_data(part: object) -> Any:
    if isinstance(part, Chart):  # JavaScript would reorder an object's keys that are numbers.
        return vars(part) | {"figures": list(part.figures.items())}
    if isinstance(part, Line):  # There may be many thousands, so empty fields are left out.
        amounts = [getattr(cell, "amount", None) for cell in part.cells]
        amounts = [it if it is not None and math.isfinite(it) else None for it in amounts]
        return {name: value for name, value in vars(part).items() if value} | {"amounts": amounts}
    return vars(part) if is_dataclass(part) else list(part)  # type: ignore[call-overload]
