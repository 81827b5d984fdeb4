import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from commands import (
    FIXTURES,
    OPBENCH,
    QUICK,
    REPOSITORY,
    one_variant,
    opbench,
    saved,
    write_benchmark,
)

from opbench import kernels

NAME = (
    "HistogramObserverCalculateQparams_C3_M512_N512_dtypetorch.quint8_cpu_qschemetorch.per_tensor_"
)


def test_the_main_job():
    operators = "HistogramObserverCalculateQparams,QuantizePerChannel"
    done = opbench("run", "--operators", operators, *QUICK)
    assert done.returncode == 0, done.stderr
    names = re.findall("^# Name: (.*)", done.stdout, re.MULTILINE)
    assert names[:6] == [
        NAME + scheme + variant
        for scheme in ("affine", "symmetric")
        for variant in ("_variantreference", "_variantoptimized", "")
    ]
    assert done.stdout.rindex("Execution Time") < done.stdout.index("vs torch")

    (file,) = Path("results").iterdir()
    report = saved(file)
    quantizing = (it for it in report["results"] if it["operator"] == "QuantizePerChannel")
    assert next(it for it in quantizing if it["variant"] == "torch")["ran"]["engine"]
    assert len(report["results"]) == len(names)
    assert {(result["status"], result["check"]) for result in report["results"]} == {
        ("ok", "passed")
    }
    reference, optimized, torch = (result["ran"] for result in report["results"][:3])
    assert optimized["isa"] == kernels.supported_isas()[-1]
    assert (optimized["algorithm"], "isa" in reference) == ("exact search", False)
    assert torch["callable"].startswith("torch.ao.quantization")
    environment = report["environment"]
    assert environment.keys() >= {"cpu", "caches", "git", "load", "governor"}
    assert environment["versions"].keys() >= {"opbench", "python", "torch", "numpy"}


def test_the_example():
    done = opbench("run", REPOSITORY / "examples", "-o", "out.json", "--format", "table", *QUICK)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^(1 +50000 +|M=1, N=50000, dtype=)float64\s+reference ", done.stdout, re.M)
    assert [result["check"] for result in saved()["results"]] == ["passed"] * 8


def test_nothing_measured_is_no_success():
    write_benchmark("b.py", one_variant("A", "1", "raise opbench.Skip('no GPU')"))
    done = opbench("run", "b.py", "-o", os.devnull)
    assert (done.returncode, done.stderr) == (4, "nothing was measured: no GPU\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--operater", "A"], "did you mean '--operators'"),
        (["run", "--python", "x"], "use `opbench gate --base python:PATH"),
        (["run", "--base", "x"], "it is for `opbench timeit`, `gate`"),
        (["run", "--colour"], "'--colour'; --help lists the flags"),
        (["run", "--format", "tabel"], "did you mean 'table'"),
        (["run", "--threads", "many"], "takes counts, such as 1,2,4"),
        (["run", "Softmax"], "for a name, use --operators"),
        (["run", "--operators", "QuantizePerChanel"], "did you mean 'QuantizePerChannel'"),
        (["list", "--tag_filter", "shrot"], "did you mean 'short'"),
        (["show", "absent.json"], "absent.json: No such file"),
        (["shwo"], "'show'"),
    ],
)
def test_bad_usage(arguments, message):
    done = opbench(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not list(Path().glob("results/*"))


@pytest.mark.parametrize(
    "arguments", [["--help"], ["run", "--help"], ["show", FIXTURES / "report_v1.json"]]
)
def test_quick_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "opbench", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "numpy", "pandas", "scipy"}


def test_a_terminal_gets_a_progress_bar():
    write_benchmark("b.py", one_variant("A", "1"))
    screen, terminal = pty.openpty()
    command = [*OPBENCH, "run", "b.py"]
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    assert b"measuring" in os.read(screen, 2**16)
    assert b"\x1b" not in done.stdout
