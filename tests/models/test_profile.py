import json
import sys

import pytest
from commands import FIXTURES, REPOSITORY, assert_holds, opbench, saved, write

import opbench as api
from opbench.formats.writers import render

MODEL = """
import torch
from torch import nn
from torch.ao import quantization


def build():
    layers = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU6(), nn.Sigmoid())
    model = quantization.QuantWrapper(layers).eval()
    model.qconfig, x = quantization.default_qconfig, torch.randn(1, 3, 12, 12)
    quantization.prepare(model, inplace=True)(x)
    return quantization.convert(model), x

def raises():
    raise ValueError("no weights")

def alone():
    return nn.ReLU()
"""


def test_a_users_model_is_profiled_swapped_and_turned_into_a_suite():
    write("model.py", MODEL)
    flags = ["--rounds", "2", "--processes", "1", "-o", "out.json"]
    variants = ["--variants", "reference,torch,optimized"]
    done = opbench("profile", "model.py:build", *variants, "--emit-config", "suite.yaml", *flags)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("model.py:build is ")
    assert done.stdout.count(", under the profiler") == 3
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "quantized::conv2d (1)" in done.stderr
    assert "opbench record model.py:build -o" in done.stderr
    profile = api.load("out.json")
    names = {each.variant: {row.name for row in each.operators} for each in profile.profiles}
    assert {"quantized::conv2d", "opbench::relu6"} <= names["optimized"]
    assert "quantized::relu6" in names["torch"] - names["optimized"]
    assert {each.check for each in profile.results if each.variant == "optimized"} == {"passed"}
    assert profile.profiles[2].difference.largest <= 1 / 256

    assert (
        opbench("run", "--config", "suite.yaml", "--variants", "optimized", *flags).returncode == 0
    )
    assert "QRelu6_shape(1,8,10,10)_dtypetorch.quint8_layoutchannels_last" in [
        each["name"] for each in saved()["results"]
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.py:build"], "no such Python file"),
        (["model.py"], "name the function"),
        (["efficientnet"], "did you mean 'efficientnet_b1'"),
        (["model.py:build", "--variants", "fast"], "unknown variant"),
        (["model.py:build", "--emit-config", "model.py"], "a file of their own"),
        (["model.py:biuld"], "did you mean 'build'"),
        (["model.py:raises"], "ValueError: no weights (model.py:"),
        (["model.py:alone"], "must return a torch.nn.Module and its inputs"),
    ],
)
def test_a_bad_model_gets_a_clear_error(arguments, cause):
    write("model.py", MODEL)
    done = opbench("profile", *arguments, "--processes", "1")
    assert done.returncode == 2 and cause in done.stderr, done.stderr


def test_a_version_1_profile_opens_whole_and_compares():
    file = FIXTURES / "profile_v1.json"
    before, after = api.load(file), api.load(file)
    assert_holds(json.loads(render(before, "json")), saved(file))
    convolution = next(
        row for row in after.profiles[0].operators if row.name == "quantized::conv2d"
    )
    for process in convolution.samples:
        process.us = [us * 20 for us in process.us]
    rows = api.compare(before, after).rows
    assert len(rows) == len(before.results) and "slower" not in {row.verdict for row in rows}
    assert "tiny.py:build: whole model" in [row.name for row in rows]
    assert "| Self CPU % |" in render(before, "markdown")
    with pytest.raises(api.InputError, match="only with another profile"):
        api.compare(file, FIXTURES / "report_v1.json")


def test_the_reproduction_page_is_what_its_report_gives(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(REPOSITORY)])
    from reproduce.__main__ import PAGE, REPORT, page_of

    assert PAGE.read_text() == page_of(api.load(REPORT))
