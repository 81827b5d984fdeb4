"""No write of opbench's own reaches a user's file, shared memory or arrays."""

import importlib
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from commands import write, write_benchmark

import opbench
from opbench.runner import callables
from opbench.worker.ownership import accesses

LONG_AGO = 1_000_000_000


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(callables, "_LEAST_SECONDS", 0)


@pytest.fixture
def file():
    """The first write through a map gives the file a new time, even if it is undone later."""
    np.arange(1, 5001, dtype="f4").tofile("data.bin")
    os.utime("data.bin", (LONG_AGO, LONG_AGO))
    return Path("data.bin")


def statuses(report):
    return [result.status for result in report.results]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_memory_is_told_apart_by_who_can_see_it(file):
    maps = {mode: np.memmap(file, "f4", mode) for mode in ("r+", "r", "c")}
    kinds = ["shared", "read-only", "private"]
    assert accesses([np.asarray(each)[5:] for each in maps.values()]) == kinds
    assert accesses([torch.from_numpy(each) for each in maps.values()]) == kinds
    own = [np.ones(3), torch.ones(3).numpy(), torch.ones(3).share_memory_().numpy()]
    assert accesses(own) == ["private", "private", "shared"]


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
@pytest.mark.parametrize("mode", ["r+", "r"])
def test_timeit_never_writes_to_a_mapped_file(file, mode):
    x = torch.from_numpy(np.memmap(file, "f4", mode))
    assert statuses(opbench.timeit([lambda: x.clone(), lambda: x * 1])) == ["ok", "ok"]
    assert file.stat().st_mtime == LONG_AGO


def test_timeit_alters_only_copies_of_the_callers_arrays():
    x, seen = np.arange(1.0, 257.0), set()
    address = x.ctypes.data

    def watching():
        if x.ctypes.data == address:
            seen.add(x.tobytes())
        return x.copy()

    assert statuses(opbench.timeit([lambda: x * 1, watching])) == ["ok", "ok"]
    assert seen == {x.tobytes()}


def test_what_a_variant_wrote_to_a_mapped_file_is_put_back_for_the_caller(file):
    before, x = file.read_bytes(), np.memmap(file, "f4")
    opbench.timeit(lambda: np.negative(x, out=x))
    assert file.read_bytes() == before


def test_a_worker_checks_copies_of_a_mapped_file_or_says_what_it_left_out(file):
    source = """
        import numpy
        MAPPED = numpy.memmap("data.bin", "f4")
        @opbench.register
        class Own(opbench.Benchmark):
            def setup(self): self.x = numpy.memmap("data.bin", "f4")
            @opbench.variant
            def reference(self): return lambda: self.x * 2
            @opbench.variant
            def copies(self): return lambda: self.x + self.x
            @opbench.variant
            def stored(self): return lambda answer=self.x * 2: answer
        @opbench.register
        class Global(opbench.Benchmark):
            @opbench.variant
            def reference(self): return lambda: MAPPED * 1
            @opbench.variant
            def copies(self): return lambda: numpy.array(MAPPED)
    """
    write_benchmark("b.py", source)
    report = opbench.run("b.py", rounds=2, processes=1)
    results = {(it.operator, it.variant): it for it in report.results}
    assert [key for key, it in results.items() if it.status != "ok"] == [("Own", "stored")]
    assert "not checked for a stored answer" in results["Global", "copies"].left_out[0]
    assert file.stat().st_mtime == LONG_AGO


def test_a_helper_modules_data_is_neither_altered_nor_left_unchecked(file, monkeypatch):
    source = """
        import numpy
        PEAKS, SUMS = numpy.memmap("data.bin", "f4"), {}
        def record(x):
            if (x > PEAKS).any(): PEAKS[:] = x
        def cached(x): return SUMS.setdefault(x.shape, x.cumsum()).copy()
    """
    write("helping.py", source)
    monkeypatch.syspath_prepend(Path.cwd())
    scope = {"helping": importlib.import_module("helping"), "x": np.fromfile(file, "f4")}
    ways = """[
        lambda: helping.record(x) or x.cumsum(),
        lambda: x.cumsum() * 1.01,
        lambda: helping.cached(x),
    ]"""
    report = opbench.timeit(eval(compile(ways, str(Path.cwd() / "ways.py"), "eval"), scope))
    assert statuses(report) == ["ok", "wrong", "wrong"] and file.stat().st_mtime == LONG_AGO
