"""macOS's linker refuses any undefined symbol that it has not been told of."""

import re
import subprocess
from pathlib import Path

import pytest
from commands import REPOSITORY

from opbench.kernels import _native


def test_every_symbol_of_the_interpreter_is_named_for_macos():
    listed = Path(pytest.importorskip("nanobind").cmake_dir(), "darwin-ld-cpython.sym").read_text()
    named = re.findall(r"-U[ ,]_(\w+)", listed + (REPOSITORY / "CMakeLists.txt").read_text())
    needed = subprocess.check_output(["nm", "-D", "-u", _native.__file__], text=True)
    pythons = set(re.findall(r" (_?Py\w+)", needed))
    assert "PyTraceMalloc_Track" in pythons and pythons <= set(named)
