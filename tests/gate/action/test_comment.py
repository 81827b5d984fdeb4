"""The comment, against a stand-in for the API."""

import itertools
import sys
from types import SimpleNamespace

import pytest
from github_api import BOT

from opbench.formats.writers import render
from opbench.github.__main__ import main
from opbench.github.outcome import claim_folder
from opbench.report.comparison import Comparison, Origin, Row

NOW = 1_000_000
SPENT = {"message": "API rate limit exceeded for installation ID 1."}
TOO_FAST = {"message": "You have exceeded a secondary rate limit."}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds of each pause between tries. None of them is really taken."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, time=lambda: NOW)
    for module in ("api", "comment"):
        monkeypatch.setattr(f"opbench.github.{module}.time", clock)
    return taken


def spent_for(seconds):
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(NOW + seconds)}


@pytest.fixture
def run_job(api, job, pull_request, monkeypatch, capsys):
    """Comments on made-up gates, each a list of verdicts, as one job would. Returns its log."""
    pull_request()
    jobs = itertools.count()

    def run(*gates, token="writer", name="", matrix="null"):
        monkeypatch.setenv("OPBENCH_GITHUB_TOKEN", token)
        results = job / f"job {next(jobs)}"
        for verdicts in gates:
            outcome = claim_folder(results, name, matrix)
            rows = [
                Row(operator="Op", name=f"Größe_{n}", variant="v", verdict=it, reason="so " * 40)
                for n, it in enumerate(verdicts)
            ]
            comparison = Comparison(before=Origin(label="a"), after=Origin(label="b"), rows=rows)
            outcome.comparison_file.write_text(render(comparison, "json"))
            outcome.exit_code = comparison.exit_code
            outcome.save()
            monkeypatch.setattr(sys, "argv", ["", "comment", str(outcome.folder)])
            assert main() == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("token", ["writer", "app"])
def test_one_comment_is_kept_up_to_date_past_many_others(api, run_job, token):
    for number in range(230):
        api.add("someone" if number else None, f"comment {number}")
    run_job(["slower"], token=token)
    assert "### Regression: 1 slower" in api.bodies()[230]
    run_job(["same"], token=token)
    assert len(api.comments) == 231 and "### Pass: 1 same" in api.bodies()[230]


def test_nobody_elses_comment_is_edited(api, run_job):
    run_job(["slower"])
    copied = api.comments.pop()["body"]
    others = [("someone", copied), ("other[bot]", copied), (BOT, f"> {copied}"), (None, copied)]
    for login, body in others:
        api.add(login, body)
    api.broken["/graphql"] = (502, b"")
    run_job(["same"])
    run_job(["faster"])
    assert api.bodies()[:-1] == [body for _, body in others] and "1 faster" in api.bodies()[-1]


def test_each_gate_has_a_comment_of_its_own(api, run_job, monkeypatch):
    for verdict in ("slower", "same"):
        monkeypatch.setenv("GITHUB_JOB", "gate")
        run_job([verdict], [verdict])
        run_job([verdict], name="--> @all <b>")
        for torch in ("2.7", "2.9"):
            run_job([verdict], matrix=f'{{"with": {{"torch": "{torch}"}}}}')
        monkeypatch.setenv("GITHUB_JOB", "other")
        run_job([verdict])
        assert [f"1 {verdict}" in body for body in api.bodies()] == [True] * 6
    assert [body.split("\n")[1] for body in api.bodies()[1:4]] == [
        "**opbench: perf / gate, gate 2**",
        r"**opbench: --\> \@all \<b\>**",
        "**opbench: perf / gate (2.7)**",
    ]


def test_an_earlier_run_that_ends_late_leaves_the_comment_alone(api, run_job, monkeypatch):
    run_job(["slower"])
    monkeypatch.setenv("GITHUB_RUN_ID", "99")
    assert "A later run" in run_job(["same"])
    assert len(api.comments) == 1 and "1 slower" in api.bodies()[0]


def test_a_large_suite_fits(api, run_job):
    run_job(["same"] * 4000 + ["slower"])
    assert "| Größe_4000 |" in api.bodies()[0] and "Left out to fit" in api.bodies()[0]


@pytest.mark.parametrize(
    ("token", "answer", "cause"),
    [
        ("reader", None, "HTTP 403, Resource not accessible by integration. It needs `pull-req"),
        ("", None, "HTTP 401"),
        ("writer", (500, {"message": "one\n::error::two"}), "HTTP 500, one%0A::error::two"),
        ("writer", (200, b"<html>"), "no usable answer"),
        ("writer", (200, {}), "not a list of comments"),
    ],
)
def test_a_comment_that_cannot_be_written_is_only_a_warning(api, run_job, token, answer, cause):
    if answer:
        api.broken["/repos/o/r/issues/7/comments"] = answer
    log = run_job(["slower"], token=token)
    assert log.startswith("::warning") and cause in log and not api.comments


@pytest.mark.parametrize(
    ("mishaps", "expected"),
    [
        ([(403, SPENT, spent_for(30))], [31]),
        ([(403, SPENT, spent_for(-5))], [1]),
        ([(403, TOO_FAST, {"Retry-After": "7", **spent_for(3000)})], [7]),
        ([(403, TOO_FAST, {"x-ratelimit-remaining": "900"})] * 2, [60, 120]),
        ([(429, b"", {"Retry-After": "soon"})], [60]),
        ([(503, b"")] * 2, [2, 4]),
    ],
)
def test_a_limit_or_a_fault_is_waited_out(api, run_job, waits, mishaps, expected):
    api.mishaps += mishaps
    assert run_job(["slower"]) == "Added a comment.\n"
    assert waits == expected and len(api.comments) == 1


@pytest.mark.parametrize(
    ("mishap", "expected"), [((403, SPENT, spent_for(3000)), []), ((403, TOO_FAST), [60, 120])]
)
def test_a_limit_that_lasts_is_not_blamed_on_permissions(api, run_job, waits, mishap, expected):
    api.mishaps += [mishap] * 3
    log = run_job(["slower"])
    assert log.startswith("::warning") and "(a rate limit, for" in log and "write`" not in log
    assert waits == expected and not api.comments


def test_a_limit_on_the_first_request_stops_the_others(api, run_job):
    api.broken["/graphql"] = (403, SPENT, spent_for(3000))
    assert "a rate limit" in run_job(["slower"], token="app") and not api.comments


def test_a_refusal_is_not_tried_again(run_job, waits):
    assert "pull-requests: write" in run_job(["slower"], token="reader") and not waits


def test_a_lost_answer_makes_no_second_comment(api, run_job):
    api.lost_answers = 1
    assert run_job(["slower"]) == "Updated the comment.\n" and len(api.comments) == 1


def test_a_push_gets_no_comment(api, job, run_job):
    (job / "event.json").write_text("{}")
    assert "no pull request" in run_job(["same"]) and not api.comments
