"""The page of a run."""

from ....analysis.stability import instability
from ....analysis.standings import Standing, standings
from ....report.model import FAILURES, Report, Result
from ....report.recorded import ModelCalls, recordings_in, total_us
from ....report.rows import by_case
from ...views.calls import coverage
from ...views.grid import counted, show_change, show_interval, show_time
from ...views.run_tables import report_blocks
from ...views.summary import remarks_on
from .figures import MOST_BARS, Ratio, bars_figure, ratio_chart, samples_chart
from .grids import tables_in
from .names import Names
from .page import page
from .parts import TONES, Banner, Chart, Finding, Findings, Grid, Line, Tone, notes
from .sweeps import sweep_chart


def write_report(report: Report) -> str:
    names, judged = Names(report.results), standings(report)
    recordings = recordings_in(report.results)
    failed = [
        Finding(names.of_row(each), f"{each.status}: {each.reason}")
        for each in report.results
        if each.status in FAILURES
    ]
    slower = [_finding(each, names) for each in judged if each.verdict == "slower"]
    faster = [_finding(each, names) for each in judged[::-1] if each.verdict == "faster"]
    warnings = [Finding(names.of_row(it), own.text) for it in report.results for own in it.warnings]
    findings = [
        Findings("Wrong or failed", "bad", failed),
        Findings("Slower", "bad", slower),
        Findings("Faster", "good", faster),
        Findings("Warnings", "unsure", warnings),
        notes([*([] if report.complete else ["The run did not finish."]), *report.notes]),
    ]
    cases = by_case(report.results)
    samples = samples_chart(
        (names.of_case(case[0]), [(it.variant, it) for it in case]) for case in cases
    )
    sections: list[Grid | Chart] = [
        _grid(report, judged, names, samples),
        _call_chart(recordings, names),
        sweep_chart((result.variant, result) for result in report.results),
        _ratio_chart(report, judged, names),
        samples,
    ]
    banner = _banner(report, len(failed), len(slower), len(faster))
    banner = banner._replace(lines=list(map(coverage, recordings)))
    return page(banner, findings, sections, {"value": report.environment})


def _banner(report: Report, failed: int, slower: int, faster: int) -> Banner:
    unstable = sum(bool(instability(result)) for result in report.results)
    counts = {
        "failed": failed,
        "slower than the baseline": slower,
        "faster" if slower else "faster than the baseline": faster,
        "unstable": unstable,
    }
    measured = sum(result.status == "ok" for result in report.results)
    tally = [f"{count:,} {word}" for word, count in counts.items() if count]
    is_fine = report.complete and measured and not slower and not unstable
    tone: Tone = "bad" if failed else "good" if is_fine else "unsure"
    return Banner(
        "opbench run", ", ".join([f"{counted(measured, 'result')} measured", *tally]), tone
    )


def _against(standing: Standing) -> str:
    change = show_change(standing.ratio)
    return f"{change} {'as' if change == 'as fast' else 'than'} {standing.baseline.variant}"


def _finding(standing: Standing, names: Names) -> Finding:
    times = f"{show_time(standing.result.best_us)} against {show_time(standing.baseline.best_us)}"
    return Finding(names.of_row(standing.result), f"{_against(standing)} ({times})")


def _grid(report: Report, judged: list[Standing], names: Names, samples: Chart) -> Grid:
    standing_of = {id(each.result): each for each in judged}

    def describe(result: Result) -> Line:
        standing, case = standing_of.get(id(result)), names.of_case(result)
        line = Line([], names.of_row(result), result.name, remarks=remarks_on(result))
        line.link = case if case in samples.figures else None
        if result.status in FAILURES:
            line.verdict, line.tone, line.trace = "failed", "bad", result.detail
        elif standing:
            interval = show_interval(standing.low, standing.high)
            line.verdict = standing.verdict
            line.details = [f"It is {_against(standing)} ({interval})."] if standing.low else []
        else:
            line.verdict = "skipped" if result.status == "skipped" else "not compared"
        return line

    tables = list(tables_in(report_blocks(report), describe))
    has_rivals = any(line.fastest for table in tables for line in table.rows)
    caption = "Open a row for its samples."
    caption += " A star marks the fastest variant of a case." if has_rivals else ""
    return Grid("Results", tables, caption)


def _ratio_chart(report: Report, judged: list[Standing], names: Names) -> Chart:
    ratios = [
        Ratio(names.of_row(it.result), it.ratio, it.low, it.high, TONES.get(it.verdict))
        for it in judged
    ]
    whose = f"that of {report.baseline}" if report.baseline else "torch's, or else the reference's"
    return ratio_chart(ratios, f"Each variant's best time against {whose}.", [1])


def _call_chart(recordings: list[ModelCalls], names: Names) -> Chart:
    chart = Chart("Where the time goes", "The largest calls, by count times best time.")
    for number, recording in enumerate(recordings, 1):
        if calls := [call for call in recording.calls if total_us(call)][:MOST_BARS]:
            times = {"": [total_us(call) or 0 for call in calls]}
            title = f"Table {number} of the recorded calls" if len(recordings) > 1 else ""
            chart.figures[title] = bars_figure(list(map(names.of_row, calls)), times)
    return chart
