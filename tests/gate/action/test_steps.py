"""action.yml's own scripts, from a clone to a comment. Installing is left out."""

import sys
import venv
from pathlib import Path

import pytest
from action_steps import ACTION, run_action
from commands import one_variant, write, write_benchmark
from projects import write_library

from opbench.github.install import requirements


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
        ({"args": "-k 'open"}, "cannot split the input `args`"),
        ({"args": "-o mine.json"}, "the action cannot take '-o'"),
    ],
)
def test_a_gate_that_cannot_run_says_why(run, api, job, commit, pull_request, inputs, cause):
    pull_request(commit(), commit())
    assert run(**inputs)[0] == 2
    assert cause in (job / "summary.md").read_text()
    assert "### The gate could not run (exit code 2)" in api.bodies()[0]


def test_no_script_has_a_value_pasted_into_it():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_torch_is_never_installed():
    assert any(each.startswith("plotly") for each in requirements())
    assert not any(each.startswith("torch") for each in requirements())
