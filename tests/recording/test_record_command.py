"""`opbench record`, and its suites under `opbench run`."""

import json
import re
import shutil
from pathlib import Path

import pytest
from commands import FIXTURES, opbench, saved, write
from projects import LENIENT

from opbench.errors import InputError
from opbench.measure.listener import Listener
from opbench.measure.settings import Settings
from opbench.runner.record import record_suite
from opbench.suite.recorded.paths import ModelPath

BRIEF = ["--rounds", "1", "--processes", "1"]
MODEL = """
    import torch
    from torch import nn

    torch.library.define("mine::twice", "(Tensor x) -> Tensor")
    torch.library.impl("mine::twice", "cpu", lambda x: x * 2)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(8, 8)

        def forward(self, x):
            return self.layer(self.layer(torch.ops.mine.twice(x)))

    def build():
        return Net(), {"x": torch.randn(2, 8)}
"""


def test_a_model_is_recorded_and_replayed():
    write("model.py", MODEL)
    done = opbench("record", "model.py:build", "-o", "suites/net", "--backward", *BRIEF)
    assert done.returncode == 0 and "opbench run suites/net model.py" in done.stdout
    assert "parts of the model's data and weights" in done.stderr
    assert opbench("run", "suites", "model.py", "-o", "out.json", *BRIEF).returncode == 0
    results = {result["operator"]: result for result in saved()["results"]}
    assert {result["status"] for result in results.values()} == {"ok"}
    addmm = results["aten.addmm.default"]
    assert (addmm["count"], addmm["module"], addmm["model_us"] > 0) == (2, "layer", True)
    assert results["aten.mm.default"]["direction"] == "backward"
    assert "mine.twice.default" in results


def test_a_gate_tells_of_the_whole_model_before_it_has_timed_the_calls():
    for side in ("old", "new"):
        write(f"{side}/model.py", MODEL)
    done = opbench("gate", "model.py:build", "--base", "old", "--head", "new", *LENIENT)
    assert done.returncode == 0 and "aten.addmm.default" in done.stdout
    assert re.search(r"as a whole: .*; its calls come next", done.stderr)


def test_the_stored_suite_replays_whole_and_runs_nothing_that_touches_files():
    file = shutil.copytree(FIXTURES / "suite_v1", Path("suite")) / "opbench-suite.json"
    data = json.loads(file.read_text())
    stored = {call["name"]: call["count"] for call in data["calls"]}
    writing = {"args": ["made.bin", True, 8], "kwargs": {}, "tensors": [], "storages": []}
    first = data["calls"][0]
    data["calls"] += [
        first | {"operator": name, "name": name, "invocation": first["invocation"] | changes}
        for name, changes in (("aten.from_file.default", writing), ("aten.later.default", {}))
    ]
    file.write_text(json.dumps(data))
    assert opbench("run", "suite", "-o", "out.json", *BRIEF).returncode == 0
    *results, refused, lacking = saved()["results"]
    assert {it["name"]: it["count"] for it in results if it["status"] == "ok"} == stored
    assert "may touch files" in refused["reason"] and not Path("made.bin").exists()
    assert lacking["status"] == "skipped" and "has no aten.later.default" in lacking["reason"]


def test_a_suite_is_not_put_among_python_files():
    model = ModelPath(write("model.py", MODEL), "build")
    with pytest.raises(InputError, match="a folder of its own"):
        record_suite(model, Path(), False, False, Settings(), Listener())


@pytest.mark.parametrize("step", ["x.relu()", "torch.compile(torch.relu, backend='eager')(x)"])
def test_recording_imports_the_compiler_only_if_the_model_does(step):
    source = f"""
        import sys, torch
        class Model(torch.nn.Module):
            def forward(self, x):
                y = {step}
                if "torch._dynamo" in sys.modules: open("imported", "w")
                return y
        def build():
            return Model(), torch.randn(8)
    """
    write("model.py", source)
    listed, compiles = opbench("list", "model.py:build"), "compile" in step
    assert ("timed only as a whole" in listed.stderr) == compiles == Path("imported").exists()
    assert ("relu" in listed.stdout) != compiles
