"""action.yml's own scripts, from a clone to a comment. Installing is left out."""

import os
import re
import sys
import venv
from pathlib import Path

import pytest
from action_steps import ACTION, run_action
from commands import one_variant, write, write_benchmark
from projects import write_library

from opbench.git import top_level
from opbench.github import gating
from opbench.github.clone import trust_workspace
from opbench.github.install import requirements
from opbench.github.outcome import claim_folder


@pytest.fixture
def run(api):
    def run(token="writer", **inputs):
        def upload(given):
            assert "<html" in Path(given["path"]).read_text("utf-8")
            return {"artifact-url": "https://github.invalid/page"}

        stand_ins = {"install": lambda _: {"python": sys.executable}, "page": upload}
        stand_ins["spare"] = lambda _: {"python-path": sys.executable}
        return run_action({"python": sys.executable} | inputs, stand_ins, token)

    return run


def test_a_regression_is_reported_everywhere_and_then_fails_the_step(
    run, api, job, commit, check_out, pull_request
):
    venv.create(job / "own", symlinks=True)
    write(next(job.glob("own/lib/*/site-packages")) / "only_in_the_job.py", "")
    apart = "assert not (find_spec('pydantic') or os.environ.get('OPBENCH_GITHUB_TOKEN'))"
    imports = "import mylib, only_in_the_job\nfrom importlib.util import find_spec\n"
    write_benchmark("lib/my $HOME/b.py", imports + one_variant("Work", "mylib.work()", apart))
    write("lib/click.py", "raise SystemExit('the project hid a package of opbench')")
    write_library("lib/mylib.py")
    base = commit()
    write_library("lib/mylib.py", ms=2)
    pull_request(base, head := commit())
    check_out(head)
    inputs = {"paths": "'my $HOME'", "args": "--threshold \\\n 100%", "name": '$(touch ran) "'}
    code, log = run(**inputs, python=f"{job}/own/bin/python", **{"working-directory": "lib"})
    assert code == 1, log
    (comment,) = api.bodies()
    for text in (comment, (job / "summary.md").read_text()):
        assert r'**opbench: \$(touch ran) "**' in text and "### Regression: 1 slower" in text
    assert head in comment and "[the HTML page](https://github.invalid/page)" in comment
    assert "::error title=opbench::Regression: 1 slower" in log and not Path("lib/ran").exists()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"paths": "absent"}, "absent: no such file or folder on either side"),
        ({}, "name them in the input `paths`"),
        ({"args": "-k 'open"}, "cannot split the input `args`"),
        ({"args": "-o mine.json"}, "the action cannot take '-o'"),
    ],
)
def test_a_gate_that_cannot_run_says_why(run, api, job, commit, pull_request, inputs, cause):
    pull_request(commit(), commit())
    assert run(**inputs)[0] == 2
    assert cause in (job / "summary.md").read_text()
    assert "### The gate could not run (exit code 2)" in api.bodies()[0]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (None, "Work"),
        ("def test_sum(benchmark):\n    benchmark(sum, range(99))\n", "test_sum"),
    ],
)
def test_a_first_benchmark_is_found_without_paths_and_told_why_it_cannot_pass(
    run, api, commit, pull_request, text, name
):
    write("mylib.py", "")
    base = commit()
    if text:
        write("bench/test_it.py", text)
    else:
        write_benchmark("bench/b.py", one_variant("Work", "sum(range(99))"))
    pull_request(base, commit())
    code, log = run()
    assert code == 4 and name in log, log
    assert re.search("::error title=opbench::.*1 new.*adds the first benchmarks", log)
    assert "adds the first benchmarks" in api.bodies()[0]


@pytest.mark.parametrize(
    ("files", "inputs", "expected"),
    [
        (["b.py"], {"args": "--threshold 9%"}, [".", "--threshold", "9%"]),
        (["b.py", "test_it.py"], {}, ["--pytest", "."]),
        (["test_it.py"], {}, ["--pytest", "."]),
        (["b.py"], {"args": "b.py"}, ["b.py"]),
        (["b.py"], {"args": "--pytest"}, ["--pytest"]),
        (["b.py"], {"args": "--head-env=A=1"}, ["--head-env=A=1"]),
        (["b.py"], {"base": "python:old"}, []),
        (["b.py", "opbench/kernels/__init__.py"], {}, []),
    ],
)
def test_benchmarks_are_looked_for_only_if_nothing_else_decides(
    job, monkeypatch, capsys, files, inputs, expected
):
    for name in files:
        if name == "b.py":
            write_benchmark(name, one_variant("Work", "1"))
        else:
            write(name, "def test_it(benchmark): ..." if name == "test_it.py" else "")
    commands = []
    monkeypatch.setattr(gating, "_run", lambda command, _: commands.append(command) or (2, ""))
    given = {"paths": "", "args": "", "base": "dir:old", "python": sys.executable} | inputs
    gating.gate(gating.Inputs(**given), claim_folder(job, "", ""))
    assert commands[0][commands[0].index("--format=html") + 1 :] == expected
    assert ("need a step with" in capsys.readouterr().out) == (files == ["b.py", "test_it.py"])


def test_a_container_job_gates_another_users_clone_with_the_spare_python(
    api, job, tmp_path, commit, check_out, pull_request, monkeypatch
):
    as_in_the_job = "assert os.environ['LD_LIBRARY_PATH'] == '/of/the/job'"
    write_benchmark("b.py", one_variant("Work", "sum(range(99))", as_in_the_job))
    pull_request(commit(), head := commit())
    check_out(head)
    # Like the real one in a container, this Python starts only if it is told of its library.
    spare = job / "spare/bin/python"
    script = f"""#!/bin/sh
        [ "$LD_LIBRARY_PATH" = "{job}/spare/lib:/of/the/job" ] || exit 127
        case "$2" in */install.py) echo "$0";; *) exec "{sys.executable}" "$@";; esac
    """
    write(spare, script)
    spare.chmod(0o755)
    # The base can be fetched only if the user's own settings still hold.
    settings = f"[safe]\ndirectory = {tmp_path}\ndirectory = {tmp_path}/.git\n"
    write(job / "home/.gitconfig", settings)
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    monkeypatch.setenv("HOME", str(job / "home"))
    monkeypatch.setenv("GITHUB_WORKSPACE", os.getcwd())
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/of/the/job")
    assert top_level(Path.cwd()) is None
    stand_ins = {
        "job": lambda _: {"python": sys.executable, "needs-spare": "true"},
        "spare": lambda _: {"python-path": str(spare)},
        "page": lambda _: {},
    }
    code, log = run_action({"paths": "b.py", "args": "--threshold 500%"}, stand_ins)
    assert code == 0 and "### Pass: 1 same" in api.bodies()[0], log
    assert (job / "home/.gitconfig").read_text() == settings


def test_only_clones_in_the_workspace_are_trusted(git, job, tmp_path, monkeypatch):
    workspace = tmp_path / 'work "space" \\ é'
    clones = [workspace, workspace / "sub/module", tmp_path / "elsewhere"]
    for folder in clones:
        git("init", "-q", str(folder))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    trust_workspace(job / "config")
    assert [top_level(folder) for folder in clones] == [*clones[:2], None]


def test_nested_actions_are_pinned_by_commit():
    used = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert used and all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", each) for each in used)


def test_no_script_has_a_value_pasted_into_it():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_torch_is_never_installed():
    assert any(each.startswith("plotly") for each in requirements())
    assert not any(each.startswith("torch") for each in requirements())
