"""The page of a history."""

from collections.abc import Callable

from ....report.history import NIGHTS_TO_JUDGE, Change, History, Trend
from ...views import trends
from ...views.groups import short_names
from ...views.history_tables import history_tables
from .figures import short
from .grids import tables_in
from .page import page
from .parts import Banner, Chart, Figure, Finding, Findings, Grid, Line, Tone, notes

_TONES: dict[str, Tone] = {"failing": "bad", "slower": "bad", "faster": "good"}
_DATE_LENGTH = len("2026-01-31")


def write_history(history: History) -> str:
    name_of = _namer(history)
    changes = history.changes()
    failing = [
        Finding(name_of(it), f"failing: {it.failure}") for it in history.trends if it.failure
    ]
    slower, faster = (
        [
            Finding(name_of(it), _story(history, it, own))
            for it, own in changes
            if _tone(own) == tone
        ]
        for tone in ("bad", "good")
    )
    findings = [
        Findings("Regressed", "bad", slower),
        Findings("Wrong or failed", "bad", failing),
        Findings("Faster", "good", faster),
        notes([f"{file}: {why}" for file, why in history.skipped.items()], "Skipped files"),
    ]
    ranks = {id(trend): rank for rank, (trend, _) in reversed(list(enumerate(changes)))}
    ordered = sorted(
        history.trends, key=lambda trend: (not trend.failure, ranks.get(id(trend), len(changes)))
    )
    is_judged = trends.too_young(history) < len(history.trends)
    tone: Tone = "bad" if slower or failing else "good" if is_judged else "unsure"
    return page(
        Banner(f"opbench history {history.folder}", trends.headline(history), tone),
        findings,
        [_chart(history, ordered, name_of), _grid(history, ordered, name_of)],
        {"last report": history.environment},
    )


def _namer(history: History) -> Callable[[Trend], str]:
    case_of = short_names(history.trends)
    has_one_machine = len({trend.machine for trend in history.trends}) == 1
    return lambda it: (
        f"{case_of(it)} [{it.variant}]{'' if has_one_machine else f' on {it.machine}'}"
    )


def _story(history: History, trend: Trend, change: Change) -> str:
    return trends.sentence(history, trend, change).replace(" -> ", " → ", 1)


def _tone(change: Change) -> Tone:
    return "bad" if change.ratio > 1 else "good"


def _verdict(trend: Trend) -> str:
    if trend.failure:
        return "failing"
    if trend.all_changes:
        return "slower" if trend.all_changes[-1].ratio > 1 else "faster"
    return "unchanged" if len(trend.us) >= NIGHTS_TO_JUDGE else "too short to judge"


def _grid(history: History, ordered: list[Trend], name_of: Callable[[Trend], str]) -> Grid:
    ranks = {id(trend): rank for rank, trend in enumerate(ordered)}

    def describe(trend: Trend) -> Line:
        return Line(
            [],
            name_of(trend),
            trend.name,
            _verdict(trend),
            _TONES.get(_verdict(trend)),
            remarks=[trend.failure] if trend.failure else [],
            link=name_of(trend) if trend.us else None,
            rank=ranks[id(trend)],
        )

    tables = list(tables_in(history_tables(history), describe))
    return Grid("Cases", tables, "Open a row for its trend.")


def _chart(history: History, ordered: list[Trend], name_of: Callable[[Trend], str]) -> Chart:
    nights = [f"{trends.date(it)} {it.commit or '':.12}".strip() for it in history.nights]
    axis = {"title": "", "labels": list(enumerate(nights)), "tick_length": _DATE_LENGTH}
    figures = {name_of(trend): _figure(history, trend) for trend in ordered if trend.us}
    caption = "The best time in each report. A band marks a change."
    return Chart("Trends", caption, figures, axis, is_linked=True)


def _figure(history: History, trend: Trend) -> Figure:
    return {
        "kind": "lines",
        "lines": [{"name": "", "x": trend.nights, "us": list(map(short, trend.us)), "colour": 0}],
        "bands": [
            {"start": it.last_before, "end": it.first_after, "tone": _tone(it)}
            for it in trend.changes
        ],
        "notes": [_story(history, trend, change) for change in trend.all_changes],
    }
