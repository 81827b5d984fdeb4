"""The page of a history."""

from typing import Any

from ....report.history import Change, History, Trend
from ...views import trends
from .figures import COLOURS, axis, short
from .page import Chart, Figure, Findings, Grid, Tone, label, page


def write_history(history: History) -> str:
    changes = history.changes()
    slower, faster = (
        [each for each in changes if _tone(each[1]) == tone] for tone in ("bad", "good")
    )
    findings = [
        Findings("Regressed", "bad", [trends.sentence(history, *each) for each in slower]),
        Findings("Wrong or failed", "bad", trends.failures(history)),
        Findings("Faster", "good", [trends.sentence(history, *each) for each in faster]),
        Findings(
            "Skipped files", "unsure", [f"{file}: {why}" for file, why in history.skipped.items()]
        ),
    ]
    ranks = {id(trend): rank for rank, (trend, _) in reversed(list(enumerate(changes)))}
    ordered = sorted(
        history.trends, key=lambda trend: (not trend.failure, ranks.get(id(trend), len(changes)))
    )
    links = [f"{trends.title(trend)} on {trend.machine}" for trend in ordered]
    rows = [[*trends.cells(trend), trend.machine] for trend in ordered]
    grid = Grid(
        "Cases",
        [*trends.HEADINGS, "machine"],
        rows,
        trends.NUMERIC,
        list(map(_standing, ordered)),
        links,
    )
    figures = {
        link: _figure(history, trend)
        for link, trend in zip(links, ordered, strict=True)
        if trend.us
    }
    nights = [label(f"{trends.date(night)} {night.commit or '':.12}") for night in history.nights]
    chart = Chart(
        "Trends",
        "Best times, with each change drawn in. Click a row of the table.",
        figures,
        nights,
    )
    is_judged = trends.too_young(history) < len(history.trends)
    tone: Tone = "bad" if slower or findings[1].items else "good" if is_judged else "unsure"
    environment = {"last report": history.environment}
    return page(
        f"opbench history {history.folder}",
        trends.headline(history),
        tone,
        findings,
        [chart, grid],
        environment,
    )


def _tone(change: Change) -> Tone:
    return "bad" if change.ratio > 1 else "good"


def _standing(trend: Trend) -> Tone | None:
    return "bad" if trend.failure else _tone(trend.changes[-1]) if trend.changes else None


def _figure(history: History, trend: Trend) -> Figure:
    points = {
        "mode": "lines+markers",
        "x": trend.nights,
        "y": list(map(short, trend.us)),
        "hoverinfo": "y+text",
    }
    ticks = trend.nights[:: max(1, len(trend.nights) // 8)]
    layout = {
        "xaxis": axis(
            "",
            tickvals=ticks,
            ticktext=[label(trends.date(history.nights[n])) for n in ticks],
            zeroline=False,
        ),
        "yaxis": axis("time per call (us)"),
        "shapes": list(map(_band, trend.changes)),
        "annotations": list(map(_note, trend.changes)),
        "showlegend": False,
    }
    return {"data": [points | {"line": {"width": 1}, "marker": {"size": 5}}], "layout": layout}


def _band(change: Change) -> dict[str, Any]:
    place = {"x0": change.last_before, "x1": change.first_after, "yref": "paper", "y0": 0, "y1": 1}
    colour = COLOURS[_tone(change)]
    return {"type": "rect", **place, "fillcolor": colour, "opacity": 0.2, "line": {"color": colour}}


def _note(change: Change) -> dict[str, Any]:
    text = "<br>".join(label(line) for line in (trends.amount(change), change.commits) if line)
    place = {"x": change.first_after, "y": short(change.after_us), "ax": -90, "ay": -35}
    return {**place, "text": text, "font": {"color": COLOURS[_tone(change)]}, "bgcolor": "white"}
