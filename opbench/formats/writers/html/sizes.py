"""Time against size, for the cases of an operator that differ only in their size."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import Any

from ....report.model import Result
from ....suite.case import params_key, show_value
from ...views.summary import case_title
from .figures import COLOURS, axis, rule_at, short
from .page import Chart, Figure, label

Named = tuple[str, Result]  # a line's name, and one of its points
Line = dict[int, float]  # time by size

_LEAST_LEAD = 1.05  # a smaller one may be noise, and makes no crossover


def size_chart(named: Iterable[Named], past: Collection[str] = ()) -> Chart:
    """The `past` lines are drawn faintly, and take no part in crossovers."""
    chart = Chart("Time against size", "Best times. A dotted line marks where the fastest changes.")
    operators = defaultdict(list)
    for name, result in named:
        if result.status == "ok" and result.best_us and size_of(result):
            operators[result.operator, result.direction, result.mode, result.threads].append(
                (name, result)
            )
    families = [family for own in operators.values() for family in _families(own).items()]
    for title, family in sorted(families, key=lambda it: -len({size_of(r) for _, r in it[1]})):
        if len({size_of(result) for _, result in family}) > 1:
            chart.figures[title] = _figure(family, past)
    return chart


def size_of(result: Result) -> int:
    """Its largest input's elements, or where those are unknown, the product of its parameters."""
    shapes = [_lengths(facts.get("shape")) for facts in result.inputs.values()]
    lengths = [
        length for value in result.params.values() for length in _lengths(value) if length > 0
    ]
    return min(max(map(math.prod, filter(None, shapes)), default=math.prod(lengths)), 2**63)


def crossovers(lines: dict[str, Line]) -> Iterator[tuple[float, str]]:
    """Each size at which another line becomes the lowest, and that line's name."""
    leaders = []
    for size in sorted({size for line in lines.values() for size in line}):
        ranked = sorted((line[size], name) for name, line in lines.items() if size in line)
        if len(ranked) > 1 and ranked[1][0] >= _LEAST_LEAD * ranked[0][0]:
            leaders.append((size, ranked[0][1]))
    for (small, old), (large, new) in pairwise(leaders):
        if old != new and small in lines[new] and large in lines[old]:
            behind, ahead = (abs(math.log(lines[new][s] / lines[old][s])) for s in (small, large))
            yield small * (large / small) ** (behind / (behind + ahead)), new


def _lengths(value: Any) -> list[int]:
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is int]


def _families(named: list[Named]) -> dict[str, list[Named]]:
    results = {params_key(result.params): result for _, result in named}.values()
    names = {name for result in results for name in result.params}
    sizing = {name for name in names if _sets_the_size(name, results)}
    families = defaultdict(list)
    for name, result in named:
        rest = [
            f"{k}: {show_value(v)}" for k, v in sorted(result.params.items()) if k not in sizing
        ]
        stem = result.model_copy(update={"name": ", ".join([result.operator, *rest])})
        families[case_title(stem)].append((name, result))
    return families


def _sets_the_size(name: str, results: Iterable[Result]) -> bool:
    """It is a number or a shape, and no two cases of one size differ in it alone."""
    seen: dict[tuple[str, int], str] = {}
    for result in (each for each in results if name in each.params):
        value = json.dumps(result.params[name])
        others = params_key(result.params | {name: None})
        if (
            not _lengths(result.params[name])
            or seen.setdefault((others, size_of(result)), value) != value
        ):
            return False
    return True


def _figure(family: list[Named], past: Collection[str]) -> Figure:
    points: defaultdict[str, list[tuple[int, float, str]]] = defaultdict(list)
    limits: Line = {}
    for name, result in family:
        points[name].append((size_of(result), short(result.best_us or 0), label(result.name)))
        limits |= {size_of(result): short(result.limit_us)} if result.limit_us else {}
    traces: list[dict[str, Any]] = [
        {"name": label(name), "mode": "lines+markers", "opacity": 0.4 if name in past else 1}
        | dict(zip(("x", "y", "text"), zip(*sorted(own), strict=True), strict=True))
        for name, own in points.items()
    ]
    if limits:
        sizes, style = sorted(limits), {"dash": "dash", "color": COLOURS[None]}
        traces.append(
            {
                "name": "bandwidth limit",
                "mode": "lines",
                "line": style,
                "x": sizes,
                "y": [limits[s] for s in sizes],
            }
        )
    lines = {
        name: {size: us for size, us, _ in sorted(own, reverse=True)}
        for name, own in points.items()
    }
    crossings = list(crossovers({name: lines[name] for name in lines if name not in past}))
    notes = [
        {
            "x": math.log10(size),
            "yref": "paper",
            "y": 1 - 0.07 * (index % 5),
            "xanchor": "left",
            "showarrow": False,
            "text": label(f" {name} leads from {size:,.0f}"),
        }
        for index, (size, name) in enumerate(crossings)
    ]
    has_inputs = any(result.inputs for _, result in family)
    layout = {
        "xaxis": axis(
            "elements of the largest input" if has_inputs else "product of the parameters",
            type="log",
        ),
        "yaxis": axis("time per call (us)", type="log"),
        "shapes": [rule_at(size) for size, _ in crossings],
        "annotations": notes,
        "showlegend": True,
    }
    return {"data": traces, "layout": layout}
