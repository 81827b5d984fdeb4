"""The charts that give each name a row: ratios, samples and bars."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ....report.model import Result
from ...views.grid import show_change
from .parts import Chart, Figure, Tone

Named = tuple[str, Result]  # It is the name of a line or a row, and a result on it.

MOST_BARS = 12
_RATIOS_A_FIGURE = 20
_MOST_SAMPLES = 32  # of one process: more would only make the file large


class Ratio(NamedTuple):
    name: str
    ratio: float
    low: float | None
    high: float | None
    tone: Tone | None


def short(value: float) -> float:
    return float(f"{value:.4g}")


def ratio_chart(ratios: Sequence[Ratio], meaning: str, marks: Collection[float]) -> Chart:
    chart = Chart("Changes", f"{meaning} Bars are intervals.")
    for start in range(0, len(ratios), _RATIOS_A_FIGURE):
        part = ratios[start : start + _RATIOS_A_FIGURE]
        title = f"{start + 1:,} to {start + len(part):,} of {len(ratios):,}"
        figure = {"kind": "ratios", "ratios": list(map(_point, part)), "marks": sorted(marks)}
        chart.figures[title if len(part) < len(ratios) else ""] = figure
    return chart


def samples_chart(cases: Iterable[tuple[str, Iterable[Named]]]) -> Chart:
    chart = Chart("Samples", "The time of a call, with one box for each process.", is_linked=True)
    for title, named in cases:
        # A time of zero has no place on a logarithmic axis.
        rows = [
            (name, [_thinned(it.us) for it in own.samples if any(it.us)]) for name, own in named
        ]
        if rows := [row for row in rows if row[1]]:
            chart.figures[title] = {"kind": "samples", "samples": rows}
    return chart


def bars_figure(
    names: Sequence[str],
    times: Mapping[str, Sequence[float | None]],
    tones: Sequence[Tone | None] | None = None,
) -> Figure:
    """Each entry of `times` is a series, with a time for each name."""
    bars = [(series, [us and short(us) for us in own]) for series, own in times.items()]
    return {"kind": "bars", "names": names, "bars": bars, "tones": tones}


def _point(ratio: Ratio) -> dict[str, Any]:
    point = ratio._asdict() | {"text": show_change(ratio.ratio)}
    return {k: short(v) if isinstance(v, float) else v for k, v in point.items() if v}


def _thinned(us: list[float]) -> list[float]:
    """Evenly spaced by rank, with both extremes."""
    ordered, count = sorted(us), min(len(us), _MOST_SAMPLES)
    return [short(ordered[index * (len(us) - 1) // max(count - 1, 1)]) for index in range(count)]
