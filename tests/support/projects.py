"""Small user projects for the gate. Their slowdowns are tenfold, so no test depends on noise."""

import json

from commands import one_variant, opbench, write, write_benchmark

LENIENT = ["--threshold", "100%"]


def write_library(path="mylib.py", ms=0.2):
    write(path, f"import time\ndef work():\n    time.sleep({ms} / 1000)\n")


def write_project(folder=".", ms=0.2, library="mylib.py"):
    write_library(f"{folder}/{library}", ms)
    write_benchmark(f"{folder}/bench/b.py", "import mylib\n" + one_variant("Work", "mylib.work()"))


def gate(*arguments, **options):
    """The exit code and the comparison."""
    done = opbench("gate", *LENIENT, "--format", "json", *arguments, **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def verdicts(comparison):
    return {row["name"]: row["verdict"] for row in comparison["rows"]}


def origins(comparison, module):
    return [
        comparison[side]["environment"]["imported_from"][module] for side in ("before", "after")
    ]
