"""The page of a run."""

from collections.abc import Iterator

from ....analysis.best_samples import estimate
from ....analysis.intervals import verdict_of
from ....analysis.stability import instability
from ....report.model import FAILURES, Report, Result
from ....report.rows import by_case
from ....report.speedups import is_torchs
from ....suite.benchmark import REFERENCE
from ....thresholds import COMPARE_THRESHOLD, parse_threshold
from ...views import summary
from ...views.grid import show_factor
from .figures import Ratio, ratio_chart, samples_chart
from .page import Chart, Findings, Grid, Tone, page
from .sizes import size_chart

_THRESHOLD = parse_threshold(COMPARE_THRESHOLD)
_TONES: dict[str, Tone] = {"slower": "bad", "faster": "good", "inconclusive": "unsure"}


def write_report(report: Report) -> str:
    ratios = ratios_in(report)
    failed, (slower, faster) = failures_in(report), slower_and_faster(ratios)
    counts = {
        "failed": len(failed.items),
        "slower than their baseline": len(slower.items),
        "faster than their baseline" if not slower.items else "faster": len(faster.items),
        "unstable": sum(bool(instability(result)) for result in report.results),
    }
    measured = sum(result.status == "ok" for result in report.results)
    tally = [
        f"{measured:,} results measured",
        *(f"{n:,} {word}" for word, n in counts.items() if n),
    ]
    findings = [failed, slower, faster, notes_in(report)]
    sections: list[Grid | Chart] = [
        _grid(report),
        size_chart((result.variant, result) for result in report.results),
        *result_charts(report, ratios),
    ]
    is_fine = report.complete and measured and not slower.items and not counts["unstable"]
    tone: Tone = "bad" if failed.items else "good" if is_fine else "unsure"
    return page(
        "opbench run", ", ".join(tally), tone, findings, sections, {"value": report.environment}
    )


def failures_in(report: Report) -> Findings:
    failed = [each for each in report.results if each.status in FAILURES]
    lines = [f"{summary.case_title(r)} [{r.variant}]: {r.status}: {r.reason}" for r in failed]
    return Findings("Wrong or failed", "bad", lines)


def slower_and_faster(ratios: list[Ratio]) -> tuple[Findings, Findings]:
    """Each list has its largest change first."""
    slower = [f"{r.name}: {show_factor(r.ratio)} the time" for r in ratios if r.tone == "bad"]
    faster = [f"{r.name}: {show_factor(1 / r.ratio)} as fast" for r in ratios if r.tone == "good"]
    return Findings("Slower", "bad", slower), Findings("Faster", "good", faster[::-1])


def notes_in(report: Report) -> Findings:
    unfinished = [] if report.complete else ["The run did not finish."]
    return Findings(
        "Notes", "unsure", unfinished + report.notes + summary.warning_lines(report.results)
    )


def ratios_in(report: Report) -> list[Ratio]:
    """The slowest first."""
    ratios = (ratio for case in by_case(report.results) for ratio in _ratios(case, report.baseline))
    return sorted(ratios, key=lambda each: -each.ratio)


def result_charts(report: Report, ratios: list[Ratio]) -> list[Chart]:
    cases = by_case(report.results)
    whose = "the baseline's" if report.baseline else "torch's, or else the reference's"
    return [
        ratio_chart(ratios, f"Each variant's best time over {whose}.", [1]),
        samples_chart(
            (summary.case_title(case[0]), [(r.variant, r) for r in case]) for case in cases
        ),
    ]


def _ratios(case: list[Result], chosen: str | None) -> Iterator[Ratio]:
    timed = [result for result in case if result.status == "ok" and result.best_us]
    torchs = [result for result in timed if is_torchs(result.variant)]
    baselines = torchs or [result for result in timed if result.variant == REFERENCE]
    if chosen:
        baselines = [result for result in timed if result.variant == chosen]
    if not baselines:
        return
    baseline = min(baselines, key=lambda result: result.best_us or 0)
    for result in timed:
        if (result.variant == REFERENCE and not chosen) or any(
            result is each for each in baselines
        ):
            continue
        name = f"{summary.case_title(result)} [{result.variant} against {baseline.variant}]"
        if found := estimate(baseline.samples, result.samples):
            tone = _TONES.get(verdict_of(found[2], _THRESHOLD)[0])
            is_stable = not (instability(baseline) or instability(result))
            yield Ratio(name, *found[2], tone if is_stable else "unsure")
        else:
            yield Ratio(name, (result.best_us or 1) / (baseline.best_us or 1), None, None, "unsure")


def _grid(report: Report) -> Grid:
    headings, rows, numeric, results = summary.cells_of(report)
    tones: list[Tone | None] = ["bad" if each.status in FAILURES else None for each in results]
    return Grid("Results", headings, rows, numeric, tones, [row[0] for row in rows])
