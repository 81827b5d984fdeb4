"""Plotly figures of ratios and of samples, and what all the figures share."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ....report.model import Result
from .page import Chart, Figure, Tone, label

COLOURS: dict[Tone | None, str] = {
    "bad": "#c0392b",
    "good": "#1e8449",
    "unsure": "#b9770e",
    None: "#566573",
}

_RATIOS_A_FIGURE = 30
_MOST_SAMPLES = 32  # of one process: more would only make the file large
_LONGEST_LABEL = 64


class Ratio(NamedTuple):
    name: str
    ratio: float
    low: float | None
    high: float | None
    tone: Tone | None


def short(value: float) -> float:
    return float(f"{value:.4g}")


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "automargin": True, "minorloglabels": "complete", **more}


def rule_at(x: float) -> dict[str, Any]:
    line = {"dash": "dot", "color": COLOURS[None], "width": 1}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def ratio_chart(ratios: Sequence[Ratio], meaning: str, marks: Iterable[float]) -> Chart:
    chart = Chart("Ratios", f"{meaning} Bars are intervals, and left is faster.")
    rules = list(map(rule_at, marks))
    for start in range(0, len(ratios), _RATIOS_A_FIGURE):
        part = ratios[start : start + _RATIOS_A_FIGURE]
        chart.figures[f"{start + 1} to {start + len(part)} of {len(ratios)}"] = _ratio_figure(
            part, rules
        )
    return chart


def samples_chart(cases: Iterable[tuple[str, Iterable[tuple[str, Result]]]]) -> Chart:
    chart = Chart("Samples", "One box for each process. Click a row of the table to see its case.")
    for title, named in cases:
        if boxes := [_boxes(name, result) for name, result in named if result.samples]:
            layout = {
                "xaxis": axis("time per call (us)", type="log"),
                "yaxis": axis("", type="category", autorange="reversed"),
            }
            height = 140 + 26 * sum(len(set(each["y"])) for each in boxes)
            chart.figures[title] = {
                "data": boxes,
                "layout": layout | {"height": height, "showlegend": False},
            }
    return chart


def _ratio_figure(ratios: Sequence[Ratio], rules: list[dict[str, Any]]) -> Figure:
    traces = []
    for tone, colour in COLOURS.items():
        own = [(row, each) for row, each in enumerate(ratios) if each.tone == tone]
        above = [short((each.high or each.ratio) - each.ratio) for _, each in own]
        below = [short(each.ratio - (each.low or each.ratio)) for _, each in own]
        trace = {
            "mode": "markers",
            "x": [short(each.ratio) for _, each in own],
            "y": [row for row, _ in own],
            "text": [label(each.name) for _, each in own],
            "hoverinfo": "x+text",
            "marker": {"color": colour, "size": 8},
            "error_x": {"array": above, "arrayminus": below, "color": colour},
        }
        traces += [trace] if own else []
    names = axis(
        "", tickvals=list(range(len(ratios))), ticktext=[label(_cut(each.name)) for each in ratios]
    )
    layout = {
        "xaxis": axis("ratio of times", type="log"),
        "yaxis": names | {"range": [len(ratios) - 0.5, -0.5], "zeroline": False},
        "shapes": rules,
        "showlegend": False,
        "height": 110 + 22 * len(ratios),
    }
    return {"data": traces, "layout": layout}


def _cut(name: str) -> str:
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[-half:]}"


def _boxes(name: str, result: Result) -> dict[str, Any]:
    """page.js gives each of `x`'s lists its own entry of `y`."""
    processes = [_thinned(process.us) for process in result.samples]
    rows = [label(f"{name} {number}") for number in range(1, len(processes) + 1)]
    return {"type": "box", "name": label(name), "x": processes, "y": rows}


def _thinned(us: list[float]) -> list[float]:
    """Evenly spaced by rank, with both extremes."""
    ordered, count = sorted(us), min(len(us), _MOST_SAMPLES)
    return [short(ordered[index * (len(us) - 1) // max(count - 1, 1)]) for index in range(count)]
