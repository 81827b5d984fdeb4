from pathlib import Path

from commands import opbench, saved, write
from projects import LENIENT, write_library, write_project

import opbench as api


def night(*flags):
    done = opbench("nightly", "bench", *LENIENT, *flags)
    return done.returncode, saved("results/nightly/accepted.json")["commit"]


def test_a_regression_fails_every_night_until_it_is_accepted(commit, monkeypatch, tmp_path_factory):
    step_summary = tmp_path_factory.mktemp("actions") / "summary"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(step_summary))
    write_project()
    first = commit()
    assert night() == (0, first)
    assert "no baseline" in step_summary.read_text()

    good = commit()
    assert night("--operators", "Work") == (0, first)
    assert night() == (0, good)
    write_library(ms=4)
    commit()
    assert night() == (1, good)
    slow = commit()
    assert night() == (1, good)
    summary = Path("results/nightly/summary.md").read_text()
    assert summary.startswith("### Regression: 1 slower")
    assert step_summary.read_text().endswith(summary)

    assert "Regression: 1 slower</h1>" in Path("results/nightly/comparison.html").read_text()
    assert "1 trend over 5 reports" in Path("results/nightly/history.html").read_text()

    assert opbench("nightly", "--accept").returncode == 0
    assert night() == (0, slow)
    reports = [api.load(file) for file in Path("results/nightly").glob("2*.json")]
    assert len(reports) == 6


def test_a_lost_baseline_is_an_error_and_not_a_first_night(commit):
    write_project()
    commit()
    for stored, message in (("{", "is damaged"), ('{"commit": "abc123"}', "not in this clone")):
        write("results/nightly/accepted.json", stored)
        done = opbench("nightly", "bench")
        assert done.returncode == 2
        assert message in done.stderr
        assert message in Path("results/nightly/summary.md").read_text()
