import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from commands import OPBENCH, QUICK, one_variant, opbench, saved, write, write_benchmark

RUN = ["run", "b.py", "-o", "out.json", *QUICK]
# In `late`, the fault waits until the sampling has begun.
LATE = "(time.sleep(0.002), self.calls.append(1), len(self.calls) > 6 and {})"


@pytest.mark.parametrize("when", ["setup", "call", "late"])
@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("1 / 0", "error", "ZeroDivisionError: division by zero (b.py:"),
        ("sys.exit(0)", "error", "called sys.exit(0)"),
        ("os._exit(7)", "error", "exited with code 7"),
        ("__import__('ctypes').string_at(0)", "error", "SIGSEGV"),
        ("os.kill(os.getpid(), 9)", "error", "SIGKILL"),
        ("(b'x' * 2**28, time.sleep(9))", "error", "ran out of memory"),
        ("time.sleep(99)", "timeout", "no answer within 2 s"),
    ],
)
def test_a_fault_costs_only_its_own_result(when, fault, status, reason):
    faulty = {
        "setup": one_variant("Bad", "1", fault),
        "call": one_variant("Bad", fault),
        "late": one_variant("Bad", LATE.format(fault), "self.calls = []"),
    }
    write_benchmark("b.py", one_variant("Before", "1") + faulty[when] + one_variant("After", "1"))
    done = opbench(*RUN, "--timeout", "2", "--max-memory", "150")
    before, bad, after = saved()["results"]
    assert (done.returncode, saved()["complete"], bad["status"]) == (3, True, status)
    assert reason in bad["reason"]
    assert bad["reason"] in done.stderr
    for result in (before, after):
        assert [len(process["us"]) for process in result["samples"]] == [3, 3]


def test_a_crash_while_the_peak_is_measured_costs_only_the_peak():
    fault = "__import__('tracemalloc').is_tracing() and os.abort()"
    write_benchmark("b.py", one_variant("Bad", fault) + one_variant("Good", "1"))
    assert opbench(*RUN).returncode == 0
    assert [result.get("peak_bytes") is None for result in saved()["results"]] == [True, False]


def test_printing_and_reading_disturb_nothing():
    noise = "(print('chat' * 999), os.write(1, b'raw'), sys.stdin.read())"
    write_benchmark("b.py", "print('at import')\n" + one_variant("A", noise))
    done = opbench(*RUN, "--format", "json")
    assert (done.returncode, done.stdout) == (0, Path("out.json").read_text())
    assert "chatchat" in done.stderr
    assert len(done.stderr) < 5000


def test_a_broken_file_in_a_folder_costs_only_itself():
    write_benchmark("b/a.py", one_variant("A", "1"))
    write_benchmark("b/b.py", "os.abort()")
    write_benchmark("b/c.py", one_variant("C", "1"))
    assert opbench("run", "b", "-o", "out.json", *QUICK).returncode == 3
    statuses = {result["name"]: result["status"] for result in saved()["results"]}
    assert statuses == {"b.py": "error", "A": "ok", "C": "ok"}
    assert opbench("run", "b", "--operators", "C", *QUICK).returncode == 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def interrupt_at_the_hang(number, *flags):
    hang = one_variant("Hang", "(open('hanging', 'w'), time.sleep(99))")
    write_benchmark("b.py", one_variant("Big", "self.x[0]", "self.x = b'x' * 2**23") + hang)
    with subprocess.Popen([*OPBENCH, *RUN, "--group-memory", "1", *flags]) as command:
        wait_until(Path("hanging").exists)
        workers = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(number)
    assert len(workers) == 3  # Two workers, and the janitor.
    wait_until(lambda: all(map(is_gone, workers)))
    return command.returncode


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interrupted_run_keeps_what_was_finished_and_leaves_no_worker(number, code):
    assert interrupt_at_the_hang(number) == code
    assert (saved()["complete"], [result["name"] for result in saved()["results"]]) == (
        False,
        ["Big"],
    )
    assert "incomplete" in opbench("show", "out.json").stderr


def test_an_earlier_report_stays_until_there_is_a_result():
    write("out.json", "earlier")
    assert interrupt_at_the_hang(signal.SIGINT, "--operators", "Hang") == 130
    assert Path("out.json").read_text() == "earlier"


def test_a_full_disk_leaves_a_readable_report():
    write_benchmark("b.py", one_variant("A", "self.x[0]", "self.x = b'x' * 2**23", "n: int"))
    done = opbench(
        *RUN,
        *("--set", "n={from: 1, to: 20}", "--group-memory", "1"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert not saved()["complete"]
    assert 0 < len(saved()["results"]) < done.stdout.count("Execution Time")
    assert sorted(os.listdir()) == ["b.py", "out.json"]


@pytest.mark.parametrize("output", [".", "b.py/out.json", "no/such/folder.json", "pipe"])
def test_the_output_path_is_checked_first(output):
    write_benchmark("b.py", one_variant("A", "1", "open('measured', 'w')"))
    os.mkfifo("pipe")
    done = opbench("run", "b.py", "-o", output)
    assert (done.returncode, Path("measured").exists()) == (2, False)
    assert f"cannot write {output}" in done.stderr


def test_a_reader_that_stops_early_does_not_stop_the_run():
    write_benchmark("b.py", one_variant("A", "1"))
    with subprocess.Popen([*OPBENCH, *RUN], stdout=subprocess.PIPE) as command:
        command.stdout.close()
    assert (command.returncode, saved()["complete"]) == (0, True)
