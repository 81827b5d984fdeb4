import json
import shlex

import pytest
from commands import one_variant, write_benchmark
from projects import gate, verdicts

from opbench.cli.gate import parse_gate_options
from opbench.errors import InputError
from opbench.gate.run_gate import _command_to_settle
from opbench.gate.variables import parse_variables, without_secrets
from opbench.measure.codebase import Codebase
from opbench.measure.process import Worker
from opbench.measure.settings import Settings
from opbench.report.comparison import Row


def test_a_setting_is_gated_without_a_base(monkeypatch):
    monkeypatch.setenv("MS", "0.2")
    call = "time.sleep(float(os.environ['MS']) * int(os.environ['MKL_NUM_THREADS']) / 1000)"
    write_benchmark("b.py", one_variant("A", call))
    given = ["MS=1", "OMP_NUM_THREADS=4", "HF_TOKEN=made-up"]
    code, comparison = gate("b.py", *(f"--head-env={each}" for each in given))
    assert (code, verdicts(comparison)) == (1, {"A": "slower"})
    assert comparison["after"]["label"] == "working tree with MS=1 OMP_NUM_THREADS=4 HF_TOKEN=***"
    assert comparison["differences"]["variables.MS"] == [None, "1"]
    assert "made-up" not in json.dumps(comparison)


@pytest.mark.parametrize(
    ("variables", "for_torch", "for_openblas"),
    [
        ({}, 2, 2),
        ({"OMP_NUM_THREADS": "4,1", "MKL_NUM_THREADS": "3"}, 4, 4),
        ({"MKL_NUM_THREADS": "1"}, 1, 1),
        ({"OPENBLAS_NUM_THREADS": "8"}, 2, 8),
    ],
)
def test_a_sides_thread_count_wins(variables, for_torch, for_openblas):
    worker = Worker(Codebase(variables=tuple(variables.items())), Settings(threads=2))
    assert worker.duties()["threads"] == for_torch
    assert worker.thread_variables["OPENBLAS_NUM_THREADS"] == for_openblas


def test_only_what_looks_secret_is_hidden():
    plain = {"TOKENIZERS_PARALLELISM": "false", "MAX_TOKENS": "128", "HUB": "https://h.invalid/a"}
    secret = {"PGPASSWORD": "123456", "api_key": "abcd", "PROXY": "http://me:pw@h.invalid"}
    assert without_secrets(plain | secret) == plain | dict.fromkeys(secret, "***")


def test_the_command_that_settles_a_case_has_the_variables():
    options = parse_gate_options(None, None, (), "5%", ["A=x y=$z"], ["MY_KEY=made-up"])
    row = Row(operator="A", name="A", variant="only", verdict="inconclusive", reason="")
    words = shlex.split(_command_to_settle(options, row))
    assert words[-4:] == ["--base-env", "A=x y=$z", "--head-env", "MY_KEY=${HEAD_MY_KEY:?}"]
    assert "--base" not in words


@pytest.mark.parametrize("text", ["A", "=1", "A B=1", "OMP_NUM_THREADS=0", "MKL_NUM_THREADS="])
def test_bad_assignments(text):
    with pytest.raises(InputError, match="--head-env"):
        parse_variables([text], "--head-env")


def test_a_gate_needs_a_base_or_a_setting():
    with pytest.raises(InputError, match="give --base"):
        parse_gate_options(None, None, (), "5%")
