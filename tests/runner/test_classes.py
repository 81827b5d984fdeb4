"""`opbench.run` on a class that no worker could import."""

import subprocess
import sys
import threading

import pytest
from commands import write
from jupyter_client.manager import start_new_kernel

import opbench

SOURCE = """
from __future__ import annotations
import enum, opbench

class Order(enum.Enum):
    UP, DOWN = False, True

def helper(items, order):
    return sorted(items, reverse=order.value)

class Sort(opbench.Benchmark):
    def setup(self, n: int = 8, order: Order = "unset"):
        self.items, self.order = [k * 7 % n for k in range(n)], order
    @opbench.variant
    def reference(self): return lambda: helper(self.items, self.order)
    @opbench.variant(name="<b>$odd$")
    def again(self): return lambda: helper(self.items[::-1], self.order)

class Other(Sort): pass
"""


def test_a_class_in_the_running_script_takes_the_scripts_config():
    write("script.yaml", "Sort: {params: {n: [4, 5], order: DOWN}}\nOther: {params: {n: 1}}")
    last = "print(*[(r.name, r.check) for r in opbench.run(Sort, rounds=2, processes=1).results])"
    command = [sys.executable, write("script.py", SOURCE + last)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    expected = [(f"Sort_n{n}_orderDOWN", "passed") for n in (4, 4, 5, 5)]
    assert printed.strip() == " ".join(map(str, expected))


def test_a_jupyter_kernel_runs_a_class_and_shows_tables(monkeypatch, tmp_path):
    for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    manager, client = start_new_kernel()

    def shown_by(cell):
        messages = []
        reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        results = [it["content"]["data"] for it in messages if it["msg_type"] == "execute_result"]
        return results and results[0]

    try:
        shown_by(SOURCE)
        run = shown_by("(report := opbench.run(Sort, set={'order': 'UP'}, rounds=3, processes=2))")
        assert run["text/plain"].startswith("Sort: order=UP\n") and "<b>$odd$" in run["text/plain"]
        assert "2 passed the output" in run["text/html"] and "&lt;b&gt;$odd$" in run["text/html"]
        assert "<table>" in shown_by("opbench.compare(report, report)")["text/html"]
        timed = shown_by("x = [3, 1, 2]; opbench.timeit([lambda: sorted(x), lambda: [1, 2, 3]])")
        assert "vs lambda" in timed["text/html"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def module_level_helper():
    return 1


def test_a_class_from_a_test_module_and_one_that_cannot_be_sent():
    lock = threading.Lock()

    class Local(opbench.Benchmark):
        @opbench.variant
        def only(self):
            return module_level_helper

    class Locked(Local):
        def setup(self):
            self.lock = lock

    assert [r.status for r in opbench.run(Local, rounds=2, processes=1).results] == ["ok"]
    with pytest.raises(opbench.InputError, match=r"cannot send Locked.*lock"):
        opbench.run(Locked)
    with pytest.raises(TypeError, match=r"use opbench\.timeit"):
        opbench.run(module_level_helper)
