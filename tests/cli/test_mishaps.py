"""Interruptions, lost folders and too little memory end with a plain message."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from commands import FIXTURES, opbench, saved, write
from reports import result

import opbench as api
from opbench import cli
from opbench.errors import unknown
from opbench.formats.saving import ReportFile
from opbench.report.model import Result

INTERRUPTING = """
import importlib.abc, os, runpy, signal, sys

class Finder(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:  # An extension's import does this.
                raise ImportError("it failed to initialize") from error

sys.meta_path.insert(0, Finder())
sys.argv[1:] = ["show", "absent.json"]
runpy.run_module("opbench", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["opbench.errors", "click", "pydantic"])
def test_ctrl_c_during_an_import(module):
    command = [sys.executable, "-c", INTERRUPTING.format(module=module)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


def test_the_lazy_public_names_can_all_be_listed_and_had():
    assert set(api.__all__) <= set(dir(api)) and all(getattr(api, it) for it in api.__all__)


def out_of_memory(*_, **__):
    raise MemoryError


def test_a_report_too_large_for_memory_is_named(monkeypatch):
    monkeypatch.setattr(json, "loads", out_of_memory)
    with pytest.raises(api.InputError, match=r"report_v1\.json: it is too large for the memory"):
        api.load(FIXTURES / "report_v1.json")


def test_running_out_of_memory_later_is_not_called_a_bug(monkeypatch, capsys):
    monkeypatch.setattr("opbench.formats.writers.render", out_of_memory)
    assert cli._exit_code(["show", str(FIXTURES / "report_v1.json")]) == 4
    assert capsys.readouterr().err == "error: out of memory\n"


def groups_with(mishap):
    yield [Result(**result("First"))]
    mishap()
    yield [Result(**result("Second"))]


def test_a_deleted_folder_is_made_again():
    with ReportFile(Path("out/report.json")) as file:
        list(file.record(api.Report(complete=False), groups_with(lambda: shutil.rmtree("out"))))
    assert file.is_saved and len(saved("out/report.json")["results"]) == 2


def test_a_report_that_is_gone_is_not_called_saved():
    def put_a_file_in_its_place():
        shutil.rmtree("out")
        Path("out").touch()

    with ReportFile(Path("out/report.json")) as file, pytest.raises(api.InputError):
        list(file.record(api.Report(complete=False), groups_with(put_a_file_in_its_place)))
    assert not file.is_saved


def test_a_side_with_benchmarks_but_no_configs():
    for side in ("old", "new"):
        write(f"{side}/opbench/kernels/__init__.py", "")
        write(f"{side}/opbench/benchmarks/__init__.py", "from opbench.doctor.probes import *")
    done = opbench("gate", "--base", "dir:old", "--head", "dir:new")
    assert done.returncode == 2
    assert "old/configs: No such file" in done.stderr and "--config" in done.stderr


BUILDING = """
from pathlib import Path
from opbench.gate.installer import Installer

Installer(Path.cwd())._run(["sh", "-c", "sleep 60 & echo $$ $! > new; mv new pids; wait"])
"""


def test_a_build_and_its_compilers_end_with_a_killed_gate():
    with subprocess.Popen([sys.executable, "-c", BUILDING]) as gate:
        while not Path("pids").exists() and gate.poll() is None:
            time.sleep(0.02)
        build = [psutil.Process(int(pid)) for pid in Path("pids").read_text().split()]
        gate.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 20
    while any(map(is_working, build)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_working, build))


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("given", "names", "ending"),
    [
        ("--python", ["--rounds", "--pytest"], "'--python' (one of: --rounds, --pytest)"),
        ("--tag", ["--tag-filter"], "did you mean '--tag-filter'?"),
        ("--rouns", ["--rounds"], "did you mean '--rounds'?"),
        ("Conv", ["Softmax"], "'Conv' (one of: Softmax)"),
    ],
)
def test_only_a_name_that_is_alike_is_suggested(given, names, ending):
    assert unknown("name", given, names).endswith(ending)
