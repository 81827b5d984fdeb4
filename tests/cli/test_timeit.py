import json
from pathlib import Path

import pytest
from commands import QUICK, opbench
from projects import LENIENT, verdicts, write_library


def timeit(*arguments):
    done = opbench("timeit", *QUICK, "--format", "json", *arguments)
    return done.returncode, json.loads(done.stdout)["results"]


def test_statements_are_checked_against_the_first():
    statements = ["np.square(x)", "y = x\ny = y * x", "x *= x", "x * x", "x * x", "x + x", "nope"]
    code, results = timeit("-s", "x = np.random.rand(n)", "--set", "n=32", *statements)
    assert code == 3
    assert {result["variant"]: result["status"] for result in results} == {
        **dict.fromkeys(["np.square(x)", "y = x; y = y * x", "x *= x", "x * x", "x * x (2)"], "ok"),
        "x + x": "wrong",
        "nope": "error",
    }
    assert results[0]["inputs"]["x"]["shape"] == [32]
    assert "--no-check" in results[5]["reason"]
    assert not Path("results").exists()


def test_the_users_own_names_win_and_the_check_can_be_loosened():
    setup = ["-s", "F = 3", "-s", "check = setup = 1.0"]
    assert timeit(*setup, "F * check", "F * setup + 0.1", "--atol", "0.2")[0] == 0
    done = opbench("timeit", *QUICK, "--no-check", "1", "2")
    assert done.returncode == 0 and "vs 1" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x +"], "the statement is not valid Python"),
        (["-s", "for", "1"], "--setup is not valid Python"),
        (["# nothing"], "a statement is empty"),
        (["1", "--head", "main"], "--head needs --base"),
        (["1", "--base", "main", "--rounds", "3"], "--rounds cannot be used with --base"),
        (["1", "--format", "junit"], "--format must be one of"),
        (["1", "--rtol", "-1"], "rtol must be"),
    ],
)
def test_bad_input(arguments, message):
    done = opbench("timeit", *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_with_two_sides_it_is_a_gate():
    write_library("base/mylib.py", 0.2)
    write_library("head/mylib.py", 4)
    sides = ["--base", "dir:base", "--head", "dir:head", *LENIENT]
    done = opbench("timeit", "-s", "import mylib", "mylib.work()", *sides, "--format", "json")
    assert (done.returncode, verdicts(json.loads(done.stdout))) == (1, {"timeit": "slower"})
