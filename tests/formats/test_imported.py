"""Other tools' results."""

import gzip
import json
from pathlib import Path

import pytest
from commands import opbench as command
from hypothesis import given, settings
from hypothesis import strategies as st
from reports import result, write_report

import opbench
from opbench.formats.readers import files

LOG = """\
# ----------------------------------------
# PyTorch/Caffe2 Operator Micro-benchmarks
# ----------------------------------------
# Tag : short

# Benchmarking PyTorch: pool
# Mode: Eager
# Name: pool_size(2,3)_cpu
# Input: size: (2, 3), device: cpu
Forward Execution Time (us) : 1200.500

# Benchmarking PyTorch: pool
# Mode: JIT
# Name: pool_size(2,3)_cpu_bwd1
# Input: size: (2, 3), device: cpu
Run: 0, Backward Execution Time (us) : 30.000
Run: 1, Backward Execution Time (us) : 31.000
Run: 2, Backward Execution Time (us) : 35.000
"""
PARAMS = {"size": "(2, 3)", "device": "cpu"}
EXPECTED = [
    ("pool", "pool_size(2,3)_cpu", PARAMS, "forward", "eager", 1200.5),
    ("pool", "pool_size(2,3)_cpu_bwd1", PARAMS, "backward", "jit", 31),
]
HEADER = "Benchmarking Framework,Benchmarking Module Name,Case Name,tag,run_backward,Execution Time"
CSV = f"""{HEADER}
PyTorch,a,"a_s(1,2)",short,False,1234.5
PyTorch,a,"a_s(1,2)_BACKWARD",short,True,2.125
"""

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def load(content, **options):
    Path("f").write_bytes(content if isinstance(content, bytes) else content.encode())
    return opbench.load("f", **options)


def rows(report):
    return [
        (r.operator, r.name, r.params, r.direction, r.mode, r.median_us) for r in report.results
    ]


def times(report):
    return [(r.name, r.direction, r.median_us) for r in report.results]


PREFIXES = [
    "",
    "> ",
    ">> ",
    "    ",
    "\t",
    "2026-03-01T10:00:00.1234567Z ",
    "[12:00:01] ",
    "job\tstep\t2026-03-01T10:00:00Z ",
    "bench_1  | ",
    "12:00:01 PM INFO ",
    "\x1b[32m",
]
NOISE = [
    "",
    "W0301 init.h:137] warning",
    "Model Name: other_cpu",
    "Name: torch",
    "Mode: fast",
    "```",
    "Input: x",
    "50%|##  |\r100%|####|",
    "caf\xe9",
]


@seeded
@given(
    prefix=st.sampled_from(PREFIXES),
    suffix=st.sampled_from(["", "  ", "\x1b[0m"]),
    noise=st.lists(st.lists(st.sampled_from(NOISE), max_size=2), min_size=18, max_size=18),
    hashes=st.sampled_from(["#", "", "\\#"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    is_gzipped=st.booleans(),
)
def test_a_pasted_log_reads_as_the_clean_one(
    prefix, suffix, noise, hashes, newline, encoding, is_gzipped
):
    pairs = zip(LOG.replace("#", hashes).splitlines(), noise, strict=True)
    text = "".join(
        prefix + each + suffix + newline for line, rest in pairs for each in (line, *rest)
    )
    data = text.encode(encoding)
    report = load(gzip.compress(data) if is_gzipped else data)
    assert (rows(report), report.complete, report.tag) == (EXPECTED, True, "short")


@seeded
@given(
    st.sampled_from([LOG, CSV]),
    st.lists(
        st.tuples(
            st.integers(0, 500),
            st.integers(0, 30),
            st.text(max_size=8) | st.sampled_from(["1e999", "-", ",", "nan", "\n"]),
        ),
        max_size=5,
    ),
)
def test_a_damaged_file_is_read_or_refused(text, edits):
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    try:
        report = load(text)
    except opbench.InputError as error:
        assert str(error).startswith("f")
    else:
        assert report.results and all(each.median_us >= 0 for each in report.results)


def test_a_repeated_case_must_be_chosen_from():
    twice = LOG + LOG.replace("1200.5", "900.0")
    with pytest.raises(opbench.InputError, match=r"2 times \(line 10, line 28\).*--occurrence"):
        load(twice)
    assert [load(twice, occurrence=n).results[0].median_us for n in ("first", 2, "last")] == [
        1200.5,
        900,
        900,
    ]
    assert opbench.compare("f", "f", occurrence="1,2").rows[-1].verdict == "faster"
    with pytest.raises(opbench.InputError, match="line 2, line 5"):
        load(CSV + CSV.replace("1234.5", "1.5"))


def test_a_log_that_stops_in_a_case_is_incomplete():
    report = load(LOG + "# Benchmarking PyTorch: conv\nSegmentation fault\n")
    assert not report.complete and "line 19" in report.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "Nightly run,,\n\n" + CSV + ",,,,,\n",
        "sep=;\n"
        + HEADER.replace(",", ";")
        + "\nPyTorch;a;a_s(1,2);short;FALSCH;1.234,5"
        + "\nPyTorch;a;a_s(1,2)_BACKWARD;short;WAHR;2,125\n",
        CSV.replace("1234.5", '"1234,5"').replace("2.125", '"2,125"'),
        "Execution Time (ms)\tcase name\n1.2345\ta_s(1,2)\n0.002125\ta_s(1,2)_BACKWARD\n",
    ],
)
def test_a_csv_from_a_spreadsheet(text):
    assert times(load(text)) == [
        ("a_s(1,2)", "forward", pytest.approx(1234.5)),
        ("a_s(1,2)", "backward", 2.125),
    ]


def test_google_benchmark_repetitions_aggregates_and_errors():
    runs = [
        {"name": "BM_a/8", "real_time": 1000, "time_unit": "ns", "repetition_index": 0},
        {"name": "BM_a/8", "real_time": 3000, "time_unit": "ns", "repetition_index": 1},
        {"name": "BM_a/8_mean", "run_name": "BM_a/8", "aggregate_name": "mean", "real_time": 9},
        *(
            {"name": f"BM_b_{n}", "run_type": "aggregate", "real_time": t, "time_unit": "ms"}
            for n, t in (("mean", 5), ("median", 4), ("stddev", 1))
        ),
        {"name": "BM_c", "error_occurred": True, "error_message": "no device"},
    ]
    report = load(json.dumps({"context": {}, "benchmarks": runs}))
    assert times(report) == [
        ("BM_a/8", "forward", 2),
        ("BM_b", "forward", 4000),
        ("BM_c", "forward", None),
    ]
    assert report.results[2].status == "error"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Forward Execution Time (us) : 6.380\n" * 3, "have no names"),
        (LOG.replace("1200.500", "nan"), "line 10: 'nan' is not a time"),
        (LOG.replace("(us)", "(kg)"), "unknown unit"),
        (f'{HEADER}\nPyTorch,a,a,short,False,"1,234"\n', "line 2: 1,234 could be 1.234 or 1234"),
        (f"{HEADER}\nPyTorch,a,a,short,False,1,5\n", "line 2: it has 7 cells"),
        (CSV.replace("1234.5", "1.234.500"), "a spreadsheet took for thousands"),
        (CSV + "PyTorch;b;b;short;False;1\n", "line 4: it has 1 cells"),
        (f"{HEADER},Peak Memory (KB)\nPyTorch,a,a,short,False,5", "line 2: it has 6 cells"),
        (LOG[:-6], "line 18: the log is cut short"),
        (LOG.encode() + LOG.replace("1200", "9").encode("utf-16-le"), "appears 2 times"),
        (CSV.replace("Execution Time", "Time"), "no column 'Execution Time'"),
        ('```json\n[{"test_name": "a"}]\n```\n', "entry 1: latency: Field required"),
        ('[{"test_name": "a", "latency": "fast"}]', "entry 1: latency"),
        ("[" * 70 + "]" * 70, "limit is 64 levels"),
        (gzip.compress(LOG.encode())[:-9], "cut short"),
        (gzip.compress(bytes(2**20 + 1)), "limit of 1 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause, monkeypatch):
    monkeypatch.setattr(files, "MOST_MIB", 1)
    with pytest.raises(opbench.InputError, match=cause):
        load(content)


def test_two_logs_compare_on_the_threshold_alone():
    Path("before.txt").write_text(LOG)
    Path("after.txt").write_text(LOG.replace("(us) : 1200.500", "(ms) : 0.079"))
    done = command("compare", "before.txt", "after.txt")
    assert done.returncode == 0
    for words in (
        "15.2x faster",
        "threshold alone",
        "timing method are unknown",
        "no safe baseline",
    ):
        assert words in " ".join(done.stdout.split())


def test_a_log_compares_with_a_report_by_name_direction_and_median():
    load(LOG)
    name = {"name": "pool_size(2,3)_cpu"}
    results = [
        result(us=2401 / 1.05, **name),
        result(us=1, variant="optimized", **name),
        result(us=1, name="pool_size(2,3)_cpu_bwd1", params={"other": 1}),
    ]
    comparison = opbench.compare("f", write_report("new.json", results))
    assert [row.verdict for row in comparison.rows] == ["slower", "missing", "new", "new"]
    assert comparison.rows[0].ratio == pytest.approx(2)
    assert opbench.compare("f", "new.json", variants="torch,optimized").rows[-1].verdict == "faster"


def test_quoted_lines_and_spaced_thousands():
    text = "".join(f'"{line}",\n' for line in LOG.replace("1200", "1 200").splitlines())
    assert rows(load(text)) == EXPECTED


def test_a_name_that_two_benchmarks_share_is_not_judged_against_a_log():
    load(LOG)
    twins = [
        result(variant=v, name="pool_size(2,3)_cpu", only_variant=True)
        for v in ("torch", "torch#2")
    ]
    assert opbench.compare("f", write_report("new.json", twins)).rows[0].verdict == "inconclusive"


def google(*extra_lines, time="2.5e+00"):
    own = ['"name": "BM_nan"', '"threads": 1', f'"real_time": {time}', '"time_unit": "us"']
    first = ",\n".join([*own, *extra_lines])
    second = '{"name": "b", "real_time": 7, "time_unit": "us"}'
    return f'{{\n"context": {{}},\n"benchmarks": [{{\n{first}\n}}, {second}]\n}}'


@pytest.mark.parametrize(
    "line",
    [
        *(f'"{name}": 1.0e+00' for name in ("threads", "name", "real_time", "time_unit")),
        *(f'"{name}": 1.0e+00' for name in ("skipped", "error_occurred", "aggregate_name")),
        *(f'"rate": {it}' for it in ("-nan", "nan", "-inf", "-nan(ind)", "1.#INF00e+000", "NaN")),
        r'"label": "C:\data "big""',
    ],
)
def test_google_benchmarks_counters_and_labels_cannot_change_its_times(line):
    assert times(load(google(line))) == [("BM_nan", "forward", 2.5), ("b", "forward", 7)]


def test_a_google_benchmark_time_that_is_no_number_costs_only_its_case():
    assert [each.status for each in load(google(time="-nan")).results] == ["error", "ok"]


def test_two_times_among_google_benchmarks_own_fields_are_refused():
    with pytest.raises(opbench.InputError, match="'real_time' appears twice"):
        load(google(time='1, "real_time": 2'))


def as_rendered_markdown(line):
    return f'<h1 dir="auto">{line[2:]}</h1>' if line.startswith("# ") else f"<p>{line}</p>"


@pytest.mark.parametrize(
    ("of_line", "between"),
    [
        (as_rendered_markdown, "\n"),
        (as_rendered_markdown, ""),
        (lambda it: as_rendered_markdown(it.replace("_size(2,3)_", "<em>size(2,3)</em>")), "\n"),
        (lambda it: f'<tr><td>7</td><td><span class="c">{it}</span></td></tr>', ""),
        (lambda it: it.replace(" ", "&nbsp;").replace("(", "&#40;"), "<br/>"),
    ],
)
def test_a_log_saved_from_a_web_page(of_line, between):
    body = between.join(map(of_line, LOG.splitlines()))
    script = "<script>x = 'Name: a_b\nForward Execution Time (us) : 1.000'</script>"
    assert rows(load(f"<!DOCTYPE html><html>{script}<body>{body}</body></html>")) == EXPECTED


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("<h1>Name: neg_M4</h1>", "neg_M4"),
        ("> <h1>Name: neg_f&lt;built-in&gt;</h1>", "neg_f<built-in>"),
        ("<pre># Name: neg_f<built-inNeg>", "neg_f<built-inNeg>"),
        ("# Name: neg_s<b>&amp;</b>", "neg_s<b>&amp;</b>"),
    ],
)
def test_markup_is_told_from_a_names_own_brackets(written, name):
    assert load(f"{written}\nForward Execution Time (us) : 1.500\n").results[0].name == name
