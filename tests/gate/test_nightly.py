import json
from pathlib import Path

import pytest
from commands import FIXTURES, opbench, saved, write
from projects import LENIENT, write_library, write_project

import opbench as api
from opbench.analysis.intervals import Interval, verdict_of
from opbench.cli import cli
from opbench.report.comparison import Row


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


@pytest.fixture
def nights(git, commit, monkeypatch):
    """The real nightly job, on a gate that reads each case's time from the commit's times.json."""

    def gate_without_timing(options, files, listener, is_wanted=None):
        sides = (options.base, options.head)
        old, new = (json.loads(git("show", f"{side[4:]}:times.json")) for side in sides)
        rows, threshold = [], options.policy.threshold
        for name in options.selection.filter.operators or new:
            interval = Interval(*(new[name] / old[name] * edge for edge in (1, 0.98, 1.02)))
            verdict, _ = verdict_of(interval, threshold)
            verdict = "same" if verdict == "inconclusive" else verdict
            identity = {"operator": name, "name": name, "variant": "v", "threshold": threshold}
            rows.append(Row(**identity, **interval._asdict(), verdict=verdict))
        rows = list(filter(is_wanted, rows))
        return api.Comparison(before={"label": "old"}, after={"label": "new"}, rows=rows)

    monkeypatch.setattr("opbench.gate.nightly.run_gate", gate_without_timing)

    def night(times, *flags):
        write("times.json", json.dumps(times))
        commit()
        return cli(["nightly", *flags], standalone_mode=False)

    return night


@pytest.mark.parametrize("flags", [["--operators", "A"], ["--threshold", "200%"]])
@pytest.mark.parametrize("first", [[], ["--accept"]])
def test_a_narrow_or_lenient_night_hides_nothing(nights, flags, first):
    nights({"A": 1, "B": 1}, *first)
    nights({"A": 1, "B": 1}, "--accept")
    accepted = saved("results/nightly/accepted.json")["commit"]
    assert nights({"A": 1, "B": 2}, *flags) == 0
    assert saved("results/nightly/accepted.json")["commit"] == accepted
    assert nights({"A": 1, "B": 2}) == 1
    assert nights({"A": 9, "B": 2}, *flags) == 1


def test_small_steps_add_up_until_they_fail(nights):
    assert [nights({"A": 1.03**night, "B": 1}) for night in range(5)] == [0, 0, 0, 1, 1]
    assert "in small steps since" in Path("results/nightly/summary.md").read_text()
    nights({"A": 1.03**4, "B": 1}, "--accept")
    assert nights({"A": 1.03**5, "B": 1}) == 0


def test_a_gain_cannot_be_lost_again_in_small_steps(nights):
    assert [nights({"A": us}) for us in (2, 1, 1.04, 1.08)] == [0, 0, 0, 1]


def test_a_version_1_baseline_still_holds(nights, git):
    nights({"A": 1})
    stored = (FIXTURES / "baseline_v1.json").read_text()
    write(
        "results/nightly/accepted.json", stored.replace("0" * 40, git("rev-parse", "HEAD").strip())
    )
    assert [nights({"A": us}, "--operators", "A") for us in (2, 1)] == [1, 0]
    assert saved("results/nightly/accepted.json")["commit"] == git("rev-parse", "HEAD").strip()


def test_a_job_that_lost_its_folder_can_refuse_to_start_again(commit):
    commit()
    done = opbench("nightly", "--require-baseline")
    assert done.returncode == 2 and "lost" in Path("results/nightly/summary.md").read_text()
    assert not Path("results/nightly/accepted.json").exists()
