"""The page of a comparison."""

from collections import defaultdict

from .... import exit_codes
from ....report.comparison import Comparison, Origin, Row, Verdict, worst_first
from ....report.model import Result
from ....report.recorded import added_us, is_call
from ...views import reasons, verdicts
from ...views.grid import counted, show_time
from ...views.groups import key_of
from ...views.verdict_tables import comparison_blocks, model_notes, model_tables
from .figures import MOST_BARS, Named, Ratio, bars_figure, ratio_chart, samples_chart
from .grids import tables_in
from .names import Names
from .page import page
from .parts import TONES, Banner, Chart, Finding, Findings, Grid, Line, Tone
from .sweeps import sweep_chart

_OUTCOMES: dict[int, Tone] = {exit_codes.OK: "good", exit_codes.UNDECIDED: "unsure"}


def write_comparison(comparison: Comparison) -> str:
    rows, sides = worst_first(comparison.rows), _sides(comparison)
    old, new = sides
    names, named = Names(rows), _named_results(comparison)
    samples = _samples(comparison, rows, names)
    pasts = {_series(it, old): _series(it, new) for _, it in named}
    sections: list[Grid | Chart] = [
        _grid(comparison, rows, names, samples),
        _added_chart(rows, names),
        _ratio_chart(rows, names),
        sweep_chart(named, pasts),
        samples,
    ]
    environments = {side: origin.environment for side, origin in sides.items()}
    return page(
        _banner(comparison, rows), _findings(comparison, rows, names), sections, environments
    )


def _sides(comparison: Comparison) -> dict[str, Origin]:
    """The page calls the sides what its causes and a gate's flags call them."""
    is_gate = comparison.flags is not None or verdicts.has_causes(comparison)
    names = ("base", "head") if is_gate else ("before", "after")
    return dict(zip(names, (comparison.before, comparison.after), strict=True))


def _banner(comparison: Comparison, rows: list[Row]) -> Banner:
    """Where a whole model was timed, its verdict is the headline."""
    old, new = (f"{side}: {origin.label}" for side, origin in _sides(comparison).items())
    title = f"opbench, {old}; {new}"
    tone = _OUTCOMES.get(comparison.exit_code, "bad")
    tone = "unsure" if verdicts.is_undecided_in_part(comparison) else tone
    first, *others = [*(note.text for note in model_notes(rows)), verdicts.headline(comparison)]
    return Banner(title, first, tone, verdicts.interpreters(comparison) + others)


def _tone(row: Row) -> Tone | None:
    return "unsure" if row.is_minor and row.verdict == "slower" else TONES.get(row.verdict)


def _tone_of_time(row: Row) -> Tone | None:
    return TONES.get(row.judgements[0].verdict) if row.regressions else _tone(row)


def _findings(comparison: Comparison, rows: list[Row], names: Names) -> list[Findings]:
    def of(verdict: Verdict, is_minor: bool | None = None) -> list[Finding]:
        """The largest change comes first. For a model's calls, that is the time that they add."""
        own = [it for it in rows if it.verdict == verdict and is_minor in (None, it.is_minor)]
        own = own[::-1] if verdict == "faster" else own
        if verdict in ("new", "missing"):
            own = [it for it in own if is_call(it) and it.has_remark("absent")]
        own.sort(key=lambda it: (not it.is_whole_model, -abs(added_us(it) or 0)))
        return [_finding(it, names) for it in own]

    notes = [Finding("", it.text, command=it.command) for it in verdicts.obstacles(comparison)]
    notes += [
        Finding("", it) for it in verdicts.differences(comparison) + verdicts.notes(comparison)
    ]
    return [
        Findings("Wrong or failed", "bad", of("failed")),
        Findings("Regressed", "bad", of("slower", is_minor=False)),
        Findings("Calls that came", "unsure", of("new")),
        Findings("Calls that went", "unsure", of("missing")),
        Findings("Slower, but minor", "unsure", of("slower", is_minor=True)),
        Findings("Faster", "good", of("faster")),
        Findings("Notes", "unsure", notes),
    ]


def _finding(row: Row, names: Names) -> Finding:
    parts = [] if row.verdict in ("new", "missing") else [reasons.explanation(row)]
    if row.ratio:
        parts.append(f"{show_time(row.before_us)} → {show_time(row.after_us)}")
    if is_call(row):
        added = added_us(row) or 0
        effect = f", which {'adds' if added > 0 else 'saves'} {show_time(abs(added))}"
        parts.append(f"called {counted(row.count or 0, 'time')}{effect if added else ''}")
    why = [reasons.why(row)] if row.why else []
    command = row.command if row.verdict == "slower" else None
    return Finding(names.of_row(row), "; ".join(parts), why, command)


def _grid(comparison: Comparison, rows: list[Row], names: Names, samples: Chart) -> Grid:
    ranks = {id(it): at for at, it in enumerate(rows) if not (is_call(it) or it.is_whole_model)}

    def describe(row: Row) -> Line:
        name = names.of_row(row)
        return Line(
            [],
            name,
            row.name,
            row.verdict,
            _tone(row),
            remarks=list(filter(None, [reasons.remarks(row), reasons.why(row)])),
            details=[reasons.explanation(row)] if row.ratio else [],
            command=row.command,
            link=name if name in samples.figures else None,
            rank=ranks.get(id(row)),
        )

    tables = list(tables_in([*model_tables(rows), *comparison_blocks(comparison)], describe))
    sides = dict(zip(("before", "after"), _sides(comparison), strict=True))
    for table in tables:
        own = enumerate(table.headings)
        table.headings = [sides.get(it, it) if at in table.numeric else it for at, it in own]
    return Grid("Verdicts", tables, "The worst come first. Open a row for more.")


def _added_chart(rows: list[Row], names: Names) -> Chart:
    chart = Chart("Time added to the model", "Each call's count times its change in time.")
    largest = sorted(filter(added_us, rows), key=lambda it: -abs(added_us(it) or 0))[:MOST_BARS]
    if calls := sorted(largest, key=lambda it: -(added_us(it) or 0)):
        times = {"": [added_us(row) or 0 for row in calls]}
        tones = list(map(_tone_of_time, calls))
        chart.figures[""] = bars_figure(list(map(names.of_row, calls)), times, tones)
    return chart


def _ratio_chart(rows: list[Row], names: Names) -> Chart:
    """Unchanged cases come last, so that they hide no speed-up."""
    ratios = [
        Ratio(names.of_row(row), row.ratio, row.low, row.high, _tone_of_time(row))
        for row in sorted(rows, key=lambda it: (not it.is_whole_model, it.verdict == "same"))
        if row.ratio
    ]
    marks = {1, *(1 + row.threshold for row in rows if row.threshold is not None)}
    return ratio_chart(ratios, "Dotted lines mark no change and the threshold.", marks)


def _samples(comparison: Comparison, rows: list[Row], names: Names) -> Chart:
    sides = defaultdict(list)
    for side, origin in _sides(comparison).items():
        for result in origin.results:
            sides[key_of(result), result.variant].append((side, result))
    return samples_chart((names.of_row(row), sides[key_of(row), row.variant]) for row in rows)


def _series(result: Result, side: str) -> str:
    return f"{result.variant}, {side}"


def _named_results(comparison: Comparison) -> list[Named]:
    """A comparison that was read from a file has its rows, but no samples."""
    named, sides = [], _sides(comparison).items()
    for field, (side, origin) in zip(("before_us", "after_us"), sides, strict=True):
        times = [(row, getattr(row, field)) for row in comparison.rows]
        results = origin.results or [
            Result(**row.model_dump(include=set(Result.model_fields)), best_us=us, median_us=us)
            for row, us in times
            if us
        ]
        named += [(_series(result, side), result) for result in results]
    return named
