import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("OPBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def git():
    """Runs git in a new repository in the current folder."""

    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(["git", *identity, *arguments], env=environment, text=True)

    run("init", "-q", "-b", "main")
    Path(".gitignore").write_text("results/\n__pycache__/\n")
    return run


@pytest.fixture
def commit(git):
    def make():
        git("add", "-A")
        git("commit", "-q", "--allow-empty", "-m", "change")
        return git("rev-parse", "HEAD").strip()

    return make
