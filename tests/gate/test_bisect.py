from pathlib import Path

from commands import OPBENCH, opbench, write
from projects import LENIENT, write_library, write_project


def test_git_bisect_finds_the_commit_past_an_unbuildable_one(git, commit, monkeypatch):
    write_project()
    good = commit()
    write("setup.py", "raise SystemExit('no compiler')")
    broken = commit()
    Path("setup.py").unlink()
    commit()
    write_library(ms=2)
    culprit = commit()
    gate = ["gate", "bench", "--base", good, *LENIENT, "--bisect"]
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    git("bisect", "start", culprit, good)
    git("checkout", broken)
    printed = git("bisect", "run", *OPBENCH, *gate)
    assert f"{culprit} is the first bad commit" in printed
    assert f"git bisect skip {broken}" in git("bisect", "log")
    assert opbench(*gate, "--no-such-flag").returncode == 128
