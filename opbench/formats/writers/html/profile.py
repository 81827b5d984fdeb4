"""The page of a profile."""

from ....model_parts import REPLACED, WHOLE_MODEL
from ....report.model import FAILURES
from ....report.profile import Profile, VariantProfile
from ...views import profile_tables
from ...views.blocks import Table
from ...views.grid import show_change, show_interval, show_time
from ...views.profile_gains import Gain, gains, headlines
from .figures import MOST_BARS, bars_figure, samples_chart
from .page import page
from .parts import Banner, Chart, Finding, Findings, Grid, Line, Sheet, Tone, notes

_VERDICTS: dict[Tone, str] = {"good": "faster", "bad": "slower", "unsure": "inconclusive"}


def write_profile(profile: Profile) -> str:
    by_variant = [own for own in gains(profile).values() if own]
    parts = [gain for own in by_variant for gain in own if gain.part not in (WHOLE_MODEL, REPLACED)]
    failed = [
        Finding(f"{_part_of(each.params)} [{each.variant}]", f"{each.status}: {each.reason}")
        for each in profile.results
        if each.status in FAILURES
    ]
    findings = [
        Findings("Wrong or failed", "bad", failed),
        Findings("Slower", "bad", [_finding(it) for it in parts if _tone(it) == "bad"]),
        Findings("Faster", "good", [_finding(it) for it in parts if _tone(it) == "good"]),
        notes(_notes(profile)),
    ]
    tables = list(profile_tables.tables(profile, folds=False))
    samples = _samples(profile)
    sections: list[Grid | Chart] = [
        *(_gain_grid(table, own, samples) for table, own in zip(tables, by_variant, strict=False)),
        _gain_chart(by_variant),
        _profiler_chart(profile.profiles),
        *(
            _grid(table, [Line(list(it.cells)) for it in table.lines])
            for table in tables[len(by_variant) :]
        ),
        samples,
    ]
    banner = _banner(profile, [own[0] for own in by_variant], has_failed=bool(failed))
    return page(banner, findings, sections, {"value": profile.environment})


def _banner(profile: Profile, wholes: list[Gain], has_failed: bool) -> Banner:
    """It is green only if no variant makes the whole model slower, or may do so."""
    tones = set(map(_tone, wholes))
    is_unsure = "unsure" in tones or not profile.complete or not profile.results
    tone: Tone = "bad" if has_failed or "bad" in tones else "unsure" if is_unsure else "good"
    first, *others = headlines(profile) or [f"{profile.model} was not timed."]
    if wholes and wholes[0].standing:
        first, _, certainty = first.rpartition(". ")
        others = [certainty, *others]
    return Banner(f"opbench profile {profile.model}", first, tone, others)


def _tone(gain: Gain) -> Tone:
    return "unsure" if gain.doubt else "good" if gain.saved_us > 0 else "bad"


def _part_of(params: dict[str, object]) -> str:
    return str(params.get("part"))


def _name(gain: Gain) -> str:
    return f"{gain.part} [{gain.result.variant}]"


def _finding(gain: Gain) -> Finding:
    change = show_change(gain.standing and gain.standing.ratio)
    effect = f"{'saves' if gain.saved_us > 0 else 'costs'} {show_time(abs(gain.saved_us))}"
    return Finding(_name(gain), f"{change} than {gain.baseline.variant}, which {effect} by itself")


def _notes(profile: Profile) -> list[str]:
    warnings = [
        f"{_part_of(each.params)} [{each.variant}]: {warning.text}"
        for each in profile.results
        for warning in each.warnings
    ]
    return [*([] if profile.complete else ["The run did not finish."]), *profile.notes, *warnings]


def _grid(table: Table, lines: list[Line], caption: str = "") -> Grid:
    headings = [column.heading for column in table.columns]
    sheet = Sheet(headings, lines, range(1, len(headings)), footer=table.footer)
    return Grid(table.title, [sheet], caption)


def _gain_grid(table: Table, own: list[Gain], samples: Chart) -> Grid:
    lines = [
        Line(
            list(line.cells),
            _name(gain),
            verdict=_VERDICTS[_tone(gain)] if gain.standing else None,
            tone=_tone(gain),
            details=[_certainty(gain)] if gain.standing else [],
            link=gain.part if gain.part in samples.figures else None,
        )
        for line, gain in zip(table.lines, own, strict=True)
    ]
    return _grid(table, lines, "Open a row for its interval and its samples.")


def _certainty(gain: Gain) -> str:
    if gain.doubt or not gain.standing:
        return f"This is inconclusive: {gain.doubt}."
    return f"The interval is {show_interval(gain.standing.low, gain.standing.high)}."


def _samples(profile: Profile) -> Chart:
    parts = dict.fromkeys(_part_of(each.params) for each in profile.results)
    return samples_chart(
        (part, [(it.variant, it) for it in profile.results if _part_of(it.params) == part])
        for part in parts
    )


def _gain_chart(by_variant: list[list[Gain]]) -> Chart:
    chart = Chart("Time of each part", "The best time of all its calls, without the profiler.")
    for own in by_variant:
        if parts := [it for it in own if it.standing and it.part not in (WHOLE_MODEL, REPLACED)]:
            baseline, variant = own[0].baseline.variant, own[0].result.variant
            times = {
                baseline: [it.baseline.best_us or 0 for it in parts],
                variant: [it.result.best_us or 0 for it in parts],
            }
            figure = bars_figure([it.part for it in parts], times)
            chart.figures[f"{variant} against {baseline}"] = figure
    return chart


def _profiler_chart(profiles: list[VariantProfile]) -> Chart:
    """The profiler flatters a variant that makes fewer calls, so two are never drawn together."""
    chart = Chart("Where the time goes", "Self time under the profiler, which adds to every call.")
    if len(profiles) == 1 and (rows := profiles[0].operators[:MOST_BARS]):
        times = {profiles[0].variant: [row.self_us for row in rows]}
        chart.figures[""] = bars_figure([row.name for row in rows], times)
    return chart
