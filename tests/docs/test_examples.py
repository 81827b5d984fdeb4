"""The manual's Python examples run as they are written."""

import re
import shutil
import sys
import types
from pathlib import Path

import pytest
from commands import REPOSITORY
from manual import PAGES, code_blocks

import opbench
from opbench import Timed
from opbench.suite import registry
from opbench.suite.benchmark import variants_of
from opbench.worker.calling import call_once

WITH_EXAMPLES = [page for page in PAGES if code_blocks(page, "python")]


def assert_works(name, value):
    """Uses what an example defines or leaves behind."""
    if isinstance(value, opbench.Report):
        assert {result.status for result in value.results} == {"ok"}
    elif isinstance(value, opbench.Comparison):
        assert value.rows and "failed" not in {row.verdict for row in value.rows}
    elif isinstance(value, type) and issubclass(value, opbench.Benchmark):
        benchmark = value()
        benchmark.setup()
        for variant in variants_of(value).values():
            made = getattr(benchmark, variant.method)()
            assert call_once(made if isinstance(made, Timed) else Timed(made)).isfinite().all()
    elif name == "build":
        model, inputs = value()
        assert model(inputs).isfinite().all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, monkeypatch):
    shutil.copytree(REPOSITORY / "examples", "examples")
    monkeypatch.setattr(registry, "registered", [])
    for code in code_blocks(page, "python"):
        if "torchao" in code:
            pytest.importorskip("torchao")
        # An example whose first line names a file is that file, which a later one may import.
        heading = re.match(r"# (\S+\.py)\n", code)
        file = Path(heading[1] if heading else "example.py")
        if file.exists() and heading:
            assert file.read_text().endswith(code.removeprefix(heading[0]))
            continue
        module = types.ModuleType(file.stem)
        monkeypatch.setitem(sys.modules, file.stem, module)
        exec(code, vars(module))
        for name, value in vars(module).items():
            assert_works(name, value)
