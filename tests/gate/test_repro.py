"""The scripts and bug reports of --repro."""

import os
import runpy
import subprocess
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from commands import opbench, saved, write
from recorded import Recorded

from opbench.gate.repro.calls import call_script
from opbench.gate.repro.script import Script
from opbench.report.comparison import Row
from opbench.suite.filters import Filter
from opbench.suite.recorded.cases import calls_listing
from opbench.suite.recorded.reading import open_suite


def script_for(run, monkeypatch):
    """The text for the last call that `run` makes, and the output of the call that it times."""
    case = calls_listing(open_suite(Recorded(run).save()), "", [], Filter(), None).cases[-1]
    names = {name: case[name] for name in ("operator", "name", "params")}
    row = Row(**names, variant="torch", verdict="slower", reason="", after_us=1e6)
    script = call_script(case["arguments"], row, "slower", changes_inputs=False)
    for name, data in script.data.items():
        Path(name).write_bytes(data)
    file = write("slower.py", script.text(["one\ntwo"], threads=1))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with torch.no_grad(), torch.random.fork_rng():
        return file.read_text(), runpy.run_path(str(file))["prepare"]()()


def test_a_script_is_short_and_needs_only_torch(monkeypatch, capsys):
    x, weight, bias = torch.randn(64, 32), torch.randn(48, 32), torch.randn(48)
    text, output = script_for(lambda: F.linear(x, weight, bias), monkeypatch)
    imports = [line for line in text.splitlines() if "import" in line]
    assert imports == ["import os", "import timeit", "import torch"]
    assert len(text.splitlines()) <= 25 and ".as_strided([32, 48], [1, 32])" in text
    assert output.shape == (64, 48) and capsys.readouterr().out.startswith("best ")
    assert not list(Path().glob("*.bin"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.arange(3000).flip(0).cumsum(0),
        lambda: torch.full((2000,), 1e-40).mul(2),
        lambda: torch.tensor([1.5, -torch.inf]).bfloat16().clamp_(max=torch.inf),
        lambda: torch.ones(3, dtype=torch.bool).to(torch.float16),
        lambda: torch.eye(3).to_sparse() @ torch.eye(3),
        lambda: torch.zeros(3, dtype=torch.int64).random_(4, 5),
    ],
)
def test_a_script_makes_the_call_on_the_values_that_matter(call, monkeypatch):
    assert torch.equal(script_for(call, monkeypatch)[1], call())


def test_users_text_stays_in_the_comment():
    text = Script([], []).text(["a\nraise SystemExit\rb"], threads=1)
    assert "# raise SystemExit\n# b\n" in text


def test_a_slower_statement_gets_a_script_and_a_report():
    setup = [
        "-s",
        "import os\nfrom time import *",
        "-s",
        "pause = float(os.environ.get('PAUSE', 0.0001))",
    ]
    flags = ["--head-env", "PAUSE=0.005", "--repro", "repro", "-o", "out.json"]
    edited = write("repro/slower_timeit_pause_sleep_pause_or_1.md", "My notes")
    assert opbench("timeit", *setup, "pause = sleep(pause) or 1", "2", *flags).returncode == 1
    (script,), (row, other) = Path("repro").glob("*.py"), saved()["rows"]
    assert other["verdict"] != "failed"  # A statement is compared only with itself.
    assert edited.read_text() == "My notes" and script.stem == f"{edited.stem}_2"
    report = script.with_suffix(".md").read_text()
    assert script.read_text() in report and row["why"][0]["text"][:20] in report
    (command,) = (line for line in report.splitlines() if line.startswith("PAUSE=0.005 "))
    printed = subprocess.check_output(command, shell=True, cwd="repro", text=True)
    assert float(printed.split()[1]) >= 5000
