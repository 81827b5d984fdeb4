"""The page of a profile."""

from ....model_parts import REPLACED, WHOLE_MODEL
from ....report.profile import Profile
from ...views.grid import show_time
from ...views.profile_tables import operator_of, tables
from .figures import axis, short
from .page import Chart, Grid, Tone, label, page
from .report import failures_in, notes_in, ratios_in, result_charts, slower_and_faster

_OPERATORS_DRAWN = 12


def write_profile(profile: Profile) -> str:
    failed, ratios = failures_in(profile), ratios_in(profile)
    findings = [failed, *slower_and_faster(ratios), notes_in(profile)]
    grids = [
        Grid(t.title, t.headings, t.rows, range(1, len(t.headings)), footer=t.footer)
        for t in tables(profile)
    ]
    whole, summaries = grids[: len(profile.profiles)], grids[len(profile.profiles) :]
    sections: list[Grid | Chart] = [
        *summaries[::-1],
        _operator_chart(profile),
        *result_charts(profile, ratios),
        *whole,
    ]
    is_model_slower = any(each.tone == "bad" and WHOLE_MODEL in each.name for each in ratios)
    tone: Tone = "bad" if failed.items else "unsure" if is_model_slower else "good"
    return page(
        f"opbench profile {profile.model}",
        _headline(profile),
        tone,
        findings,
        sections,
        {"value": profile.environment},
    )


def _headline(profile: Profile) -> str:
    def times(part: str) -> str:
        own = [each for each in profile.results if each.params.get("part") == part]
        return ", ".join(f"{each.variant} {show_time(each.best_us)}" for each in own)

    return "; ".join(
        f"{part.capitalize()}: {times(part)}" for part in (WHOLE_MODEL, REPLACED) if times(part)
    )


def _operator_chart(profile: Profile) -> Chart:
    traces = []
    for each in profile.profiles:
        rows = each.operators[:_OPERATORS_DRAWN]
        names = [label(operator_of(row)) for row in rows]
        traces.append(
            {
                "type": "bar",
                "name": label(each.variant),
                "x": names,
                "y": [short(row.self_us / 1000) for row in rows],
            }
        )
    layout = {
        "xaxis": axis("", type="category", categoryorder="total descending"),
        "yaxis": axis("self CPU time (ms)"),
        "showlegend": True,
    }
    figures = {"largest operators": {"data": traces, "layout": layout}} if traces else {}
    return Chart("Where the time goes", "Under the profiler, which adds to every call.", figures)
