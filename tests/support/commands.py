"""Runs opbench as a user does, on benchmark files written by the test."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"
OPBENCH = [str(Path(sys.executable).with_name("opbench"))]
QUICK = ["--rounds", "3", "--processes", "2"]


def opbench(*arguments, **options):
    command = [*OPBENCH, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def write_benchmark(path, text):
    return write(path, "import os, sys, time\nimport opbench\n" + textwrap.dedent(text))


def one_variant(name, call, setup="pass", parameters=""):
    """The source of a class whose only variant times `call`."""
    return (
        f"@opbench.register\nclass {name}(opbench.Benchmark):\n"
        f"    def setup(self, {parameters}):\n        {setup}\n"
        f"    @opbench.variant\n    def only(self):\n        return lambda: {call}\n"
    )


def saved(path="out.json"):
    return json.loads(Path(path).read_text())


def assert_holds(written, stored):
    """Every stored value is still there. Objects may have gained fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(written[name], value)
    elif isinstance(stored, list):
        for pair in zip(written, stored, strict=True):
            assert_holds(*pair)
    else:
        assert written == stored
