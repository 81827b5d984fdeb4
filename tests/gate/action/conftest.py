import json
import os

import pytest
from github_api import serving


@pytest.fixture(autouse=True)
def job(tmp_path_factory, monkeypatch):
    """Makes up a job's variables. The real ones are removed, in case the tests run on GitHub."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "OPBENCH_GITHUB_"))]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("runner")
    (folder / "event.json").write_text("{}")
    variables = {
        "RUNNER_TEMP": str(folder),
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        "GITHUB_SERVER_URL": "https://github.invalid",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_WORKFLOW": "perf",
        "GITHUB_JOB": "gate",
        "GITHUB_RUN_ID": "100",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def pull_request(job):
    def describe(base="a" * 40, head="b" * 40, target="main"):
        fields = {"number": 7, "base": {"sha": base, "ref": target}, "head": {"sha": head}}
        (job / "event.json").write_text(json.dumps({"pull_request": fields}))

    return describe


@pytest.fixture
def api(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def check_out(git, tmp_path, tmp_path_factory, monkeypatch):
    """Enters a clone of one commit of the test's repository, as actions/checkout leaves it."""

    def enter(commit, *depth):
        monkeypatch.chdir(tmp_path_factory.mktemp("workspace"))
        git("init", "-q")
        git("remote", "add", "origin", tmp_path.as_uri())
        git("fetch", "-q", "--no-tags", *(depth or ["--depth=1"]), "origin", commit)
        git("checkout", "-q", "--detach", commit)

    return enter
