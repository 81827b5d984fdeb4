"""Tables fit the terminal, and lose nothing that a person needs."""

import re
import subprocess

import pytest
from reports import result
from rich.cells import cell_len

import opbench
from opbench.formats.wrapping import wrapped_command
from opbench.formats.writers import render
from opbench.report.history import Change, History, Night, Trend

STATEMENT = "x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight; " * 2 + "x"
METRICS = {"flops": 9, "bytes_moved": 9, "limit_us": 1, "peak_bytes": 9, "compile_seconds": 2}
SHAPES = {
    "statements": [result("timeit", variant=STATEMENT + end) for end in ("+1", "+2")],
    "wide characters": [
        result("畳み込み", variant=variant, params={"形": "漢字" * size}, reason="字" * 90)
        for size in (1, 50)
        for variant in ("torch", "高速")
    ],
    "every column": [
        result(params={"shape": [8, 256, n, n]}, variant=variant, threads=threads, **METRICS)
        for n in (56, 112)
        for threads in (1, 2)
        for variant in ("reference", "torch", "optimized")
    ],
    "tests": [
        result(f"tests/{'deep/' * 20}test_a.py::{test}", params={"id": "x" * 90 + n}, group="g")
        for test in ("test_one", "test_two")
        for n in "12"
    ],
}


def report_of(results, **fields):
    return opbench.Report.model_validate({"results": results, **fields})


def slowed(results, factor):
    samples = result(us=10 * factor)["samples"]
    return report_of([each | {"samples": samples} for each in results])


def words_of(subject):
    return " ".join(render(subject, "table").split())


@pytest.mark.parametrize("width", [50, 80, 132])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_table_fits_and_keeps_every_value(shape, width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    report = report_of(SHAPES[shape])
    for subject in (report, opbench.compare(report, slowed(SHAPES[shape], 1.4))):
        text = render(subject, "table")
        assert max(map(cell_len, text.splitlines())) <= width
        squeezed = "".join(text.split())
        for each in report.results:
            texts = [each.variant, *(it for it in each.params.values() if isinstance(it, str))]
            assert all("".join(it.split()) in squeezed for it in texts)
    assert text.count("SLOWER") == len(report.results)


def test_a_wide_terminal_gets_every_column_and_a_narrow_one_every_figure(monkeypatch):
    report = report_of(SHAPES["every column"])
    assert all(it in words_of(report) for it in ("shape=(8, 256, 56, 56), threads=2", "GFLOP/s"))
    monkeypatch.setenv("COLUMNS", "250")
    headings = re.split("  +", render(report, "table").splitlines()[1])
    assert headings[:7] == [
        *("shape", "threads", "variant", "best", "median", "vs torch", "vs reference")
    ]


@pytest.mark.parametrize("width", range(40, 100, 3))
def test_the_number_of_a_note_stays_beside_figures(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    results = [*SHAPES["every column"][:-1], SHAPES["every column"][-1] | {"reason": "why"}]
    lines = render(report_of(results), "table").splitlines()
    marked = [line.removesuffix("[1]") for line in lines if line.endswith("[1]")]
    assert marked and all(re.search(r"\d|baseline|as fast", line) for line in marked)
    assert max(map(len, lines)) <= width


def test_a_run_and_a_comparison_word_a_change_alike():
    run = report_of([result(), result(us=14, variant="other")])
    assert "other 14.00 us 14.70 us 1.4x slower" in words_of(run)
    assert "| torch | **10.00 us** |" in render(run, "markdown")
    comparison = opbench.compare(run, variants=("torch", "other"))
    assert "at least" in comparison.rows[0].reason
    assert re.search(r"SLOWER 1.4x slower \(\S+x to \S+x slower\); the thre", words_of(comparison))


def test_unchanged_cases_become_a_count_unless_one_has_a_remark():
    results = [result(params={"n": n}, check="passed") for n in range(40)]
    later = [*results[:38], results[38] | {"check": "unchecked"}, result(params={"n": 39}, us=5)]
    words = words_of(opbench.compare(report_of(results), report_of(later)))
    assert "Not shown: 38 results judged the same" in words and words.count(" us ") == 4
    assert re.search(r" 38 .* same .* its output is no longer checked", words)
    few = report_of(results[:3])
    assert words_of(opbench.compare(few, few)).count(" same") == 4


def test_a_shown_case_is_told_from_those_that_are_folded():
    results = [result(name=f"Op_bwd{n}", params={"M": 1}, imported=True) for n in range(20)]
    later = [*results[1:], results[0] | {"samples": result(us=30)["samples"]}]
    assert "Op_bwd0" in words_of(opbench.compare(report_of(results), report_of(later)))


def test_a_wrapped_command_means_the_same_to_a_shell():
    command = f"printf '%s|' --setup='a = 1\n\tb =  2' --test-name {'N' * 90} -- 'it'\"'\"'s' x"
    lines = wrapped_command(command, 30, "    ")
    outputs = [subprocess.check_output(["sh", "-c", it]) for it in (command, "\n".join(lines))]
    assert outputs[0] == outputs[1] and any("N" * 90 in line for line in lines)


def test_a_long_history_shows_what_changed():
    fields = {"variant": "v", "machine": "m", "nights": [0, 1], "us": [1.0, 1.4]}
    trends = [
        Trend(operator=f"Op{n % 2}", name=f"Op_{n}", params={"n": n, "k": 0}, **fields)
        for n in range(80)
    ]
    ends = {"before_us": 1, "after_us": 1.4, "last_before": 0, "first_after": 1}
    trends[7].changes = [Change(kind="step", ratio=1.4, commits=None, **ends)]
    history = History(folder=".", threshold=0.05, nights=[Night(file="a")] * 2, trends=trends)
    assert "Not shown: 79 trends without a change" in words_of(history)
    assert "Op1 (n=7) [v]: step, 1.4x slower" in words_of(history)
    history.trends = trends[1::2]
    assert words_of(history).count("1.000 us 1.400 us") == 40
