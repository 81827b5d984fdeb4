"""The page of a comparison."""

from collections import defaultdict

from .... import exit_codes
from ....report.comparison import Comparison, Row, Verdict
from ....report.model import Result
from ...views import verdicts
from ...views.grid import show_time
from ...views.summary import case_title
from .figures import Ratio, ratio_chart, samples_chart
from .page import Chart, Findings, Grid, Tone, page
from .sizes import size_chart

_TONES: dict[Verdict, Tone] = {
    "failed": "bad",
    "slower": "bad",
    "inconclusive": "unsure",
    "missing": "unsure",
    "faster": "good",
}
_HEADINGS: dict[Verdict, str] = {
    "slower": "Regressed",
    "failed": "Wrong or failed",
    "faster": "Faster",
}
_OUTCOMES: dict[int, Tone] = {exit_codes.OK: "good", exit_codes.UNDECIDED: "unsure"}


def write_comparison(comparison: Comparison) -> str:
    rows, before, after = comparison.rows, comparison.before, comparison.after
    findings = [
        Findings(heading, _TONES[verdict], [_sentence(row) for row in _of(verdict, rows)])
        for verdict, heading in _HEADINGS.items()
    ]
    remarks = (verdicts.obstacles, verdicts.differences, verdicts.notes)
    findings.append(Findings("Notes", "unsure", [it for of in remarks for it in of(comparison)]))
    tones = [_TONES.get(row.verdict) for row in rows]
    grid = Grid(
        "Verdicts",
        verdicts.HEADINGS,
        list(map(verdicts.row_cells, rows)),
        verdicts.NUMERIC,
        tones,
        list(map(case_title, rows)),
    )
    ratios = [
        Ratio(_name(row), row.ratio, row.low, row.high, _TONES.get(row.verdict))
        for row in rows
        if row.ratio
    ]
    marks = {1, *(1 + row.threshold for row in rows if row.threshold is not None)}
    named = _named_results(comparison)
    cases: defaultdict[str, list[tuple[str, Result]]] = defaultdict(
        list, {link: [] for link in grid.links}
    )
    for name, result in sorted(named, key=lambda it: it[1].variant):
        cases[case_title(result)].append((name, result))
    sections: list[Grid | Chart] = [
        grid,
        ratio_chart(ratios, "After over before. Dotted lines mark 1 and the threshold.", marks),
        size_chart(named, {_series(result, "before") for _, result in named}),
        samples_chart(cases.items()),
    ]
    return page(
        f"opbench: {after.label} against {before.label}",
        verdicts.headline(comparison),
        "unsure"
        if verdicts.is_undecided_in_part(comparison)
        else _OUTCOMES.get(comparison.exit_code, "bad"),
        findings,
        sections,
        {"before": before.environment, "after": after.environment},
    )


def _of(verdict: Verdict, rows: list[Row]) -> list[Row]:
    """The largest change first."""
    own = [row for row in rows if row.verdict == verdict]
    return own[::-1] if verdict == "faster" else own


def _name(row: Row) -> str:
    return f"{case_title(row)} [{row.variant}]"


def _sentence(row: Row) -> str:
    times = f"{show_time(row.before_us)} → {show_time(row.after_us)}, " if row.ratio else ""
    return f"{_name(row)}: {times}{row.reason}"


def _series(result: Result, side: str) -> str:
    return f"{result.variant}, {side}"


def _named_results(comparison: Comparison) -> list[tuple[str, Result]]:
    """A comparison that was read from a file has its rows, but no samples."""
    named = []
    for side, origin in (("before", comparison.before), ("after", comparison.after)):
        times = [(row, getattr(row, f"{side}_us")) for row in comparison.rows]
        results = origin.results or [
            Result(**row.model_dump(include=set(Result.model_fields)), best_us=us, median_us=us)
            for row, us in times
            if us
        ]
        named += [(_series(result, side), result) for result in results]
    return named
