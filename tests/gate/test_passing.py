"""What keeps a gate from passing, beside a proven slowdown."""

import json
import queue
import re
import shlex
from pathlib import Path

import pytest
from commands import one_variant, opbench, write, write_benchmark
from projects import gate, verdicts, write_library, write_project

from opbench.cli import main, progress

FOLDERS = ["b.py", "--base", "old", "--head", "new"]
INPUT = "self.x = 1e-9 * numpy.random.rand(99).astype('float32')"


def write_sides(cases):
    for index, side in enumerate(("old", "new")):
        classes = (one_variant(name, *each[index]) for name, each in cases.items())
        write_benchmark(f"{side}/b.py", "import numpy\n" + "".join(classes))


def test_outputs_are_compared_without_a_reference():
    pause = "time.sleep(0.0002) or "
    calls = {
        "Zeros": ("self.x", "0 * self.x"),
        "Nothing": ("self.x", "None"),
        "Rounded": ("self.x.sum()", "self.x[::-1].cumsum()[-1]"),
        "Unrepeatable": ("os.getpid()", "0"),
        "Silent": ("None", "None"),
    }
    cases = {name: [(pause + call, INPUT) for call in pair] for name, pair in calls.items()}
    cases["OtherInput"] = [(pause + "self.x", INPUT), (pause + "self.x", INPUT + " + 1")]
    write_sides(cases)
    code, comparison = gate(*FOLDERS)
    failed = {name for name, verdict in verdicts(comparison).items() if verdict != "same"}
    assert (code, failed) == (3, {"Zeros", "Nothing"})
    assert "3 of 6 outputs could not be compared" in comparison["notes"][0]
    code, comparison = gate(*FOLDERS, "--operators", "Zeros", "--allow-different-output")
    assert code == 0 and "its output differs" in comparison["rows"][0]["reason"]


def test_a_variant_that_only_head_skips_holds_up_the_gate():
    usual = ("time.sleep(0.0002)",)
    write_sides({"A": [usual, usual], "B": [usual, ("0", "raise opbench.Skip('no extension')")]})
    done = opbench("gate", *FOLDERS, "--threshold", "100%")
    words = " ".join(done.stdout.split())
    assert done.returncode == 4 and "no extension" in words and "--allow-skips" in words
    assert gate(*FOLDERS, "--allow-skips")[0] == 0


def test_a_slowdown_on_the_input_that_the_first_call_sorts_is_seen():
    call = "self.x != [1, 2, 3] and (time.sleep({}), self.x.sort())[1]"
    write_sides({"Order": [(call.format(s), "self.x = [3, 1, 2]") for s in (0.0002, 0.004)]})
    assert gate(*FOLDERS)[0] == 1


def test_a_probable_slowdown_gives_4_and_a_command_that_settles_it():
    # At first, every third process of head's is only a little slower than base's.
    claim = (
        "open('../pids', 'a').write(f'{os.getpid()} '); "
        "self.turn = list(dict.fromkeys(open('../pids').read().split())).index(str(os.getpid()))"
    )
    head = ("time.sleep(0.008 if self.turn % 3 or self.turn > 99 else 0.0016)", claim)
    write_sides({"A": [("time.sleep(0.001)",), head], "B": [("time.sleep(0.0002)",)] * 2})
    code, comparison = gate(*FOLDERS, "--budget", "0")
    row = comparison["rows"][0]
    assert (code, row["name"], row["verdict"], row["doubt"]) == (4, "A", "inconclusive", "slower")
    assert re.search(r"--budget[ =][1-9]", row["command"])
    write("pids", "".join(f"old{number} " for number in range(100)))
    settled = opbench(*shlex.split(row["command"])[1:], "--format", "json")
    assert (settled.returncode, verdicts(json.loads(settled.stdout))) == (1, {"A": "slower"})


def test_a_damaged_checkout_is_made_again(commit, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("OPBENCH_CACHE", str(cache := tmp_path_factory.mktemp("own")))
    write_project()
    commit()
    assert gate("bench", "--base", "HEAD")[0] == 0
    next(cache.rglob("b.py")).unlink()
    write_library(ms=4)
    assert gate("bench", "--base", "HEAD")[0] == 1


def test_verdicts_are_printed_although_they_cannot_be_saved():
    spoil = "os.makedirs('../out.json', exist_ok=True)"
    write_sides({"A": [("time.sleep(0.0002)", spoil)] * 2})
    done = opbench("gate", *FOLDERS, "--threshold", "100%", "-o", "out.json")
    assert (done.returncode, "1 same" in done.stdout) == (2, True)
    assert "cannot write" in done.stderr and Path("out.json").is_dir()


def test_a_log_gets_a_line_of_progress_now_and_then(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    listener = progress.ConsoleListener()
    listener.begin("screening", 500)
    for now[0] in range(70):
        listener.advance(now[0])
    assert capsys.readouterr().err.splitlines() == [
        "screening: 30 of 500 done, after 30 s",
        "screening: 60 of 500 done, after 60 s",
    ]


def test_a_log_says_what_takes_so_long(monkeypatch):
    said = queue.Queue()
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.05)
    monkeypatch.setattr(progress, "tell", said.put)
    listener = progress.ConsoleListener()
    listener.working_on("main", "building")
    with listener:
        assert said.get(timeout=30).startswith("starting: building main, after ")


def test_bisect_is_read_from_the_arguments_given(monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit, match="128"):
        main(["gate", "--base", "dir:absent", "--bisect"])
