"""The Markdown text of a bug report."""

import re
from collections.abc import Sequence
from typing import Any

from ...formats.views.calls import module_of
from ...formats.views.grid import show_change, show_interval, show_time
from ...formats.views.reasons import growth
from ...formats.writers.markdown import escape, grid
from ...report.comparison import Comparison, Origin, Row
from ...report.environment import versions_in

_FACTS = {"cpu": "CPU", "cpu_capability": "torch's instruction set", "os": "OS"}


def subject_of(row: Row) -> str:
    return row.operator if row.count is not None else row.variant


def measured(row: Row) -> str:
    return f"it took {show_time(row.before_us)} on base, and {show_time(row.after_us)} on head"


def bug_report(
    comparison: Comparison, row: Row, script: str, commands: Sequence[str], data: Sequence[str]
) -> str:
    facts = [_facts_of(comparison.before, row), _facts_of(comparison.after, row)]
    names = [name for name in facts[0] | facts[1] if any(side.get(name) for side in facts)]
    table = [[name, *(str(side.get(name) or "-") for side in facts)] for name in names]
    inputs = [f"- {escape(f'{name}: {it}')}" for name, it in row.params.items() if name != "id"]
    causes = [f"- {escape(cause.text)}" for cause in row.why]
    alike = (it for it in comparison.rows if it.same_cause_as == row.name)
    others = [f"- {escape(f'{it.name}: {show_change(it.ratio)}')}" for it in alike]
    files = f"The script reads real values from {', '.join(data)}, which must be beside it."
    parts = [
        f"# {escape(subject_of(row))} is {show_change(row.ratio)}",
        escape(" ".join(_summary(row))),
        "\n".join(inputs),
        *(["## The same cause slows", "\n".join(others)] if others else []),
        *(["## Why", "\n".join(causes)] if causes else []),
        "## To reproduce",
        _fenced(script, "python"),
        escape(files) if data else "",
        _fenced("\n".join(commands), "sh"),
        "## Environment",
        grid(["", "base", "head"], table, numeric=()),
    ]
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"


def _summary(row: Row) -> list[str]:
    sentences = [f"Timed in turns in fresh processes, {measured(row)}."]
    if row.low and row.high:
        sentences.append(f"The change is {show_interval(row.low, row.high)}.")
    sentences += [f"Also, {growth(each)}." for each in row.regressions]
    if row.count is not None:
        where = f", first in {module_of(row)}" if row.module else ""
        times = "once" if row.count == 1 else f"{row.count:,} times"
        sentences.append(f"The model makes this call {times}{where}.")
    return sentences


def _facts_of(side: Origin, row: Row) -> dict[str, Any]:
    environment: dict[str, Any] = dict(side.environment)
    return {
        "side": side.label,
        **versions_in(side.environment),
        **{title: environment.get(name) for name, title in _FACTS.items()},
        "threads": row.threads,
        **(environment.get("variables") or {}),
    }


def _fenced(text: str, language: str) -> str:
    fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", text)])))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
