"""What the terminal says must be true of the case at hand."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from commands import FIXTURES
from pages import history_of, run_of
from reports import result

import opbench
from opbench.analysis.stability import instability
from opbench.cli.run import _measure, new_report_path
from opbench.errors import InputError
from opbench.formats.writers import render
from opbench.formats.writers.text import Style
from opbench.runner.statements import code_of
from opbench.suite.catalogue import Source
from opbench.suite.recorded.reading import open_suite
from opbench.worker.facts import what_ran

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4096\n"


@pytest.mark.parametrize(
    ("kind", "format_name", "has_banner"),
    [
        *((kind, None, True) for kind in ("bundled", "file")),
        *((kind, None, False) for kind in ("pytest", "model", "replay")),
        ("pytest", "text", True),
    ],
)
def test_the_banner_is_for_benchmark_classes(kind, format_name, has_banner, capfd):
    report = run_of([result()])
    case = SimpleNamespace(operator=SimpleNamespace(source=Source(kind)))
    run = SimpleNamespace(
        header=report, suite=[case], groups=lambda: [report.results], summaries=report.results
    )
    _measure(run, format_name, Style())
    printed = capfd.readouterr().out
    assert ("Caffe2" in printed) == has_banner
    assert "Forward Execution Time (us) : 10.500\n" in printed


def test_tests_are_not_called_operators():
    report = run_of([result(f"test_a.py::{name}", variant="benchmark") for name in "ab"])
    assert render(report, "table").startswith("Cases [benchmark]\n")
    assert render(history_of("a", steady=1), "table").startswith("Cases [torch], on ")


@pytest.mark.parametrize(("graphs", "mode"), [(1, "Compile"), (0, "Eager")])
def test_a_variant_that_compiles_itself_is_not_called_eager(graphs, mode):
    report = run_of([result(compilation={"graphs": graphs})])
    Path("log.txt").write_text(text := render(report, "text"))
    assert f"# Mode: {mode}\n" in text
    assert [row.ratio for row in opbench.compare("log.txt", "run.json").rows] == [pytest.approx(1)]


@pytest.mark.filterwarnings("ignore")
def test_only_a_quantized_case_has_an_engine():
    x = torch.ones(2, 2)
    quantized = torch.quantize_per_tensor(x, 1.0, 0, torch.quint8)
    dynamic = torch.nn.Sequential(torch.ao.nn.quantized.dynamic.Linear(2, 2))
    cases = [(x, x), (torch.nn.Linear(2, 2), x), (x, quantized), ([quantized], x), (dynamic, x)]
    found = ["engine" in what_ran(SimpleNamespace(it=held), len, output) for held, output in cases]
    assert found == [False, False, True, True, True]


@pytest.mark.parametrize(("waiting_us", "remedy"), [(0, "same work"), (15, "stop other work")])
def test_other_work_is_blamed_only_for_waiting(waiting_us, remedy):
    metrics = {"waiting_us": waiting_us, "elapsed_us": 20}
    (spiky,) = run_of(
        [result(samples=[{"calls": 1, "us": [5, 20, 20], "metrics": metrics}])]
    ).results
    assert remedy in instability(spiky) and ("other work" in instability(spiky)) == bool(waiting_us)


@pytest.mark.parametrize("existed", [False, True])
def test_only_a_results_folder_of_opbenchs_making_is_ignored(existed):
    subprocess.run(["git", "init", "--quiet"], check=True)
    if existed:
        Path("results").mkdir()
    (path := new_report_path()).write_text("{}")
    untracked = subprocess.check_output(["git", "status", "--porcelain", "-uall"], text=True)
    assert untracked == (f"?? {path}\n" if existed else "")
    Path("results/.gitignore").write_text("mine")
    new_report_path()
    assert Path("results/.gitignore").read_text() == "mine"


@pytest.mark.parametrize("name", ["opbench-suite.safetensors", "opbench-suite.json"])
def test_a_git_lfs_pointer_is_no_damage(name):
    for file in (FIXTURES / "suite_v1").iterdir():
        Path(file.name).write_bytes(POINTER.encode() if file.name == name else file.read_bytes())
    for read in (lambda: open_suite(Path("opbench-suite.json")), lambda: opbench.load(name)):
        with pytest.raises(InputError, match=f"^{name} is only a Git LFS pointer; run `git lfs"):
            read()


@pytest.mark.parametrize("code", ["1" + "+1" * 50_000, "-" * 50_000 + "1"], ids=["sum", "signs"])
def test_code_that_is_too_deep_for_python_is_bad_input(code):
    with pytest.raises(InputError, match=r"^the statement nests too deeply"):
        code_of([], [code])
    with pytest.raises(InputError, match=r"^--setup nests too deeply"):
        code_of([code], ["1"])
