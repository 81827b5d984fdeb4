"""The cases that the two sides of a gate get from a model."""

from pathlib import Path
from types import SimpleNamespace

import torch
from commands import write
from recorded import Recorded

from opbench.gate.sides import prepare_sides
from opbench.gate.specs import parse_side
from opbench.measure import model_sources
from opbench.measure.codebase import Codebase
from opbench.measure.listener import Listener
from opbench.measure.process import Failure
from opbench.suite.catalogue import Catalogue
from opbench.suite.listed import listed_cases
from opbench.suite.recorded.cases import calls_listing
from opbench.suite.recorded.reading import open_suite
from opbench.suite.selection import Selection

LACKING = Failure(
    "error",
    "ModuleNotFoundError: No module named 'transformers' (model.py:1)",
    missing_module="transformers",
)


def plan(monkeypatch, base, head, pythons=("old", "new")):
    """Each side is a function to record, or the failure of its worker."""

    def calls(worker, model, selection):
        if isinstance(worker.run, Failure):
            raise worker.run
        file = Recorded(worker.run).save(worker.folder)
        return calls_listing(open_suite(file), "model.py", [], selection.filter, None)

    monkeypatch.setattr(model_sources, "_calls", calls)
    Path("model.py").touch()
    places = [
        model_sources.Place(
            Catalogue(),
            SimpleNamespace(run=run, folder=folder, codebase=Codebase(python)),
            Selection((Path("model.py:build"),)),
        )
        for run, folder, python in zip((base, head), ("base", "head"), pythons, strict=True)
    ]
    notes = model_sources.add_models(places, Listener())
    cases = [{it.operator.name: it for it in listed_cases(p.catalogue.listings)} for p in places]
    return *cases, notes, [place.catalogue.broken for place in places]


def test_each_side_has_its_own_calls_and_shared_ones_get_the_same_values(monkeypatch):
    x, y = torch.randn(4), torch.randn(4)
    base, head, notes, _ = plan(monkeypatch, lambda: x.exp().sin(), lambda: y.exp().exp().cos())
    assert list(base) == ["model.py:build", "aten.exp.default", "aten.sin.default"]
    assert list(head) == ["model.py:build", "aten.exp.default", "aten.cos.default"]
    old, new = base["aten.exp.default"], head["aten.exp.default"]
    assert old.key == new.key and (old.recorded.times, new.recorded.times) == (1, 2)
    assert old.arguments["places"] == new.arguments["places"] and not notes
    assert base["model.py:build"].recorded.is_whole_model


def test_a_side_that_lacks_a_package_replays_the_others_calls(monkeypatch):
    base, head, (note,), broken = plan(monkeypatch, torch.randn(4).exp, LACKING)
    assert list(base) == list(head) == ["aten.exp.default"] and broken == [{}, {}]
    assert note.startswith("new has no transformers") and "not timed as a whole" in note


def test_under_one_interpreter_a_missing_package_is_a_fault(monkeypatch):
    _, head, notes, broken = plan(monkeypatch, torch.randn(4).exp, LACKING, ("same", "same"))
    assert not head and not notes and broken == [{}, {"model.py": LACKING.reason}]


def test_each_side_has_its_own_model_and_may_borrow_a_suite():
    for file in ("old/model.py", "new/model.py", "new/suite/opbench-suite.json"):
        write(file, "")
    specs = [parse_side(f"dir:{name}", "--base") for name in ("old", "new")]
    selection = Selection((Path("model.py:build"), Path("suite")))
    base, head = prepare_sides(specs, selection, True, Listener())
    suite = Path("new/suite").resolve()
    assert base.selection.paths == (Path("old/model.py:build").resolve(), suite)
    assert head.selection.paths == (Path("new/model.py:build").resolve(), suite)
