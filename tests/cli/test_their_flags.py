"""operator_benchmark's flags, on opbench's own classes."""

from pathlib import Path

import pytest
from commands import QUICK, one_variant, opbench, saved, write, write_benchmark


@pytest.fixture(autouse=True)
def benchmarks():
    counting = "open('calls', 'a').write('.')"
    classes = one_variant("Alpha", counting, parameters="device: str") + one_variant("Beta", "0")
    write_benchmark("b.py", classes)
    write("b.yaml", "Alpha: [{params: {device: [cpu, 'tpu:1']}}]\nBeta: [{}]")


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--device", "tpu"], ["Alpha_tpu:1", "Beta"]),
        (["--device", "None", "--operator-range", "a"], ["Alpha_cpu", "Alpha_tpu:1"]),
        (["--operator_range", "z,B-c", "--forward_only=F"], ["Beta"]),
        (
            ["--test_name", "Alpha_cpu", "--iterations", "-1", "--warmup-iterations", "0"],
            ["Alpha_cpu"],
        ),
    ],
)
def test_filters(flags, names):
    done = opbench("run", "b.py", "--list-tests", *flags)
    assert done.stdout.split("# List of tests:\n")[1].split() == [
        w for n in names for w in ("#", n)
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--operator-range", "c-a"], "first letters"),
        (["--test-name", "Alpha_cpy"], "did you mean 'Alpha_cpu'"),
        (["--operators", "Alpha", "--device", "xpu"], "are on cpu, tpu:1, and none is on xpu"),
        (["--use-jit", "--use-compile"], "not both"),
        (["--use-jit=maybe"], "yes or no"),
        (["--threads", "2", "--omp-num-threads", "3"], "one setting"),
        (["--num-runs", "0"], "--num-runs must be"),
        (["--output-json", "x", "--output-csv", "x"], "a file of its own"),
        (["--output-csv", "b.yaml"], "other columns"),
    ],
)
def test_bad_flags_stop_it_before_it_measures(flags, message):
    done = opbench("run", "b.py", *flags)
    assert (done.returncode, message in done.stderr, Path("calls").exists()) == (2, True, False)


def test_warm_up_threads_and_least_time():
    flags = ["--warmup_iterations", "3000", "--iterations", "1", "--omp_num_threads", "2", *QUICK]
    opbench("run", "b.py", "--test-name", "Alpha_cpu", *flags, "-o", "out.json")
    assert len(Path("calls").read_text()) > 2 * 3000
    assert saved()["results"][0]["threads"] == 2
    opbench(
        "run", "b.py", "--operators", "Beta", "--min-time-per-test", "0.2", *QUICK, "-o", "out.json"
    )
    assert sum(len(each["us"]) for each in saved()["results"][0]["samples"]) >= 190


def test_the_csv_is_added_to_and_aibench_gets_its_lines():
    flags = ["--operators", "Beta", "--output-csv", "a.csv", *QUICK, "--format", "text"]
    assert "Peak Memory (KB) : " in opbench("run", "b.py", *flags, "--peak-memory").stdout
    done = opbench("run", "b.py", *flags, "--report_aibench")
    assert (
        '\nPyTorchObserver {"type": "PyTorch_Beta_Eager", "metric": "latency", "unit": "ms"'
        in done.stdout
    )
    assert [line[:12] for line in Path("a.csv").read_text().splitlines()] == [
        "Benchmarking",
        *["PyTorch,Beta"] * 2,
    ]
