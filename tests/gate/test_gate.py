import signal
import subprocess
import time
from pathlib import Path

import pytest
from commands import OPBENCH, one_variant, opbench, saved, write, write_benchmark
from projects import gate, verdicts, write_library, write_project

FOLDERS = ["b.py", "--base", "old", "--head", "new"]


def sleeper(name, ms, **options):
    return one_variant(name, f"time.sleep({ms} / 1000)", **options)


def test_uncommitted_edits_are_gated_and_the_tree_is_left_alone(git, commit):
    write_project()
    base = commit()
    code, comparison = gate("bench", "--base", "main")
    assert (code, verdicts(comparison)) == (0, {"Work": "same"})

    write_library(ms=4)
    code, comparison = gate("bench", "--base", "main", "--save-reports", "results")
    assert (code, verdicts(comparison)) == (1, {"Work": "slower"})
    assert git("status", "--porcelain", "--ignored").split() == ["M", "mylib.py", "!!", "results/"]
    before, after = saved("results/base.json"), saved("results/head.json")
    assert before["environment"]["git"] == {"commit": base, "dirty": False}
    assert after["environment"]["git"] == {"commit": base, "dirty": True}
    assert len(after["results"][0]["samples"]) >= 6
    assert opbench("compare", "results/base.json", "results/head.json").returncode == 1


def test_every_kind_of_verdict():
    kept = sleeper("Same", 0.2)
    write_benchmark(
        "old/b.py", kept + sleeper("Faster", 4) + sleeper("Gone", 0) + sleeper("Breaks", 0)
    )
    write_benchmark(
        "new/b.py",
        kept + sleeper("Faster", 0.2) + sleeper("Added", 0) + one_variant("Breaks", "os.abort()"),
    )
    code, comparison = gate(*FOLDERS)
    assert code == 3
    assert list(verdicts(comparison).items()) == [
        ("Breaks", "failed"),
        ("Gone", "missing"),
        ("Same", "same"),
        ("Faster", "faster"),
        ("Added", "new"),
    ]
    assert gate(*FOLDERS, "--operators", "Same,Gone,Added")[0] == 0
    assert gate(*FOLDERS, "--operators", "Same,Gone", "--strict")[0] == 4
    assert gate(*FOLDERS, "--operators", "Gone,Added")[0] == 4


@pytest.mark.parametrize("is_usual", ["next(self.calls) % 20", "random.random() > 0.05"])
def test_a_rare_slow_call_shows_in_the_mean(is_usual):
    rare = sleeper("A", f"(2 if {is_usual} else 200)", setup="self.calls = itertools.count(1)")
    write_benchmark("old/b.py", sleeper("A", 2))
    write_benchmark("new/b.py", "import itertools, random\n" + rare)
    code, comparison = gate(*FOLDERS)
    assert code == 1
    assert "in the mean over all calls" in comparison["rows"][0]["reason"]


def test_head_cannot_widen_its_own_threshold():
    write_benchmark("old/b.py", sleeper("Loose", 0.2) + sleeper("Tight", 0.2))
    write_benchmark("new/b.py", sleeper("Loose", 4) + sleeper("Tight", 4))
    write("old/b.yaml", "Loose: {threshold: 9000%}")
    write("new/b.yaml", "Tight: {threshold: 9000%}")
    assert verdicts(gate(*FOLDERS)[1]) == {"Tight": "slower", "Loose": "same"}


def test_head_cannot_shrink_its_inputs():
    for side, size in (("old", 64), ("new", 8)):
        setup = f"self.x = __import__('numpy').ones({size})"
        write_benchmark(f"{side}/b.py", one_variant("A", "self.x.sum()", setup))
    code, comparison = gate(*FOLDERS)
    assert (code, verdicts(comparison)) == (4, {"A": "inconclusive"})
    assert "x was float64[64] and is float64[8]" in comparison["rows"][0]["reason"]


def test_a_file_that_head_cannot_import_fails():
    write_benchmark("old/b.py", sleeper("A", 0))
    write_benchmark("new/b.py", "import absent")
    for flags in ([], ["--operators", "A"]):
        code, comparison = gate(*FOLDERS, *flags)
        assert (code, verdicts(comparison)) == (3, {"b.py": "failed", "A": "missing"})


def test_a_benchmark_that_base_lacks_is_no_pass(commit):
    commit()
    write_project()
    code, comparison = gate("bench", "--base", "HEAD")
    assert (code, verdicts(comparison)) == (4, {"Work": "new"})


def test_an_interrupted_gate_prints_and_saves_what_it_screened():
    for side in ("old", "new"):
        big = one_variant("Big", "1", "self.x = b'x' * 2**23")
        hang = one_variant("Hang", f"(open({str(Path.cwd() / 'hanging')!r}, 'w'), time.sleep(99))")
        write_benchmark(f"{side}/b.py", big + hang)
    command = [
        *OPBENCH,
        "gate",
        *FOLDERS,
        "--group-memory",
        "1",
        "--save-reports",
        "out",
        "-o",
        "out.json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        while not Path("hanging").exists() and running.poll() is None:
            time.sleep(0.02)
        running.send_signal(signal.SIGTERM)
        printed = running.stdout.read()
    assert "Cannot pass: the gate did not finish" in printed and "Cannot judge: 1 " in printed
    assert running.returncode == 130
    assert (saved()["exit_code"], verdicts(saved()).keys()) == (4, {"Big"})
    report = saved("out/head.json")
    assert (report["complete"], [each["name"] for each in report["results"]]) == (False, ["Big"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bench", "--base", "bench"], "ambiguous; write git:bench or dir:bench"),
        (["bench", "--base", "mian"], "did you mean 'main'"),
        (["bench", "--base", "python:absent"], "no such Python interpreter"),
        (["bench", "--base", "git:--help"], "no such git ref"),
        (["absent", "--base", "main"], "no such file or folder on either side"),
        (["bench", "--base", "main", "--operators", "Wrok"], "did you mean 'Work'"),
        (["bench", "--base", "main", "--threshold", "5"], "ambiguous"),
        (["bench", "--base", "main", "--budget", "-1"], "--budget"),
        (["--base", "main"], "the same bundled benchmarks"),
    ],
)
def test_bad_usage(git, commit, arguments, message):
    write_project()
    commit()
    git("branch", "bench")
    done = opbench("gate", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_config_that_only_head_has_sets_no_threshold():
    write_benchmark("old/b.py", sleeper("A", 0.2))
    write_benchmark("new/b.py", sleeper("A", 4) + sleeper("Added", 0))
    write("new/ci.yaml", "A: {threshold: 9000%}\nAdded:")
    assert verdicts(gate(*FOLDERS, "--config", "ci.yaml")[1]) == {"A": "slower", "Added": "new"}


def test_a_case_that_crashes_only_in_base_is_not_passed_as_new():
    write_benchmark("old/b.py", one_variant("A", "open('ignored.dat')"))
    write_benchmark("new/b.py", sleeper("A", 0))
    assert verdicts(gate(*FOLDERS)[1]) == {"A": "inconclusive"}
