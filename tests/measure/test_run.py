import os
import subprocess
import sys
from pathlib import Path

import pytest
from commands import one_variant, write_benchmark

import opbench


def run(source, **options):
    write_benchmark("b.py", source)
    report = opbench.run("b.py", **{"rounds": 3, "processes": 2, **options})
    return {result.variant: result for result in report.results}


def test_in_place_variants_get_their_own_equal_inputs():
    results = run("""
        @opbench.register
        class Scale(opbench.Benchmark):
            def setup(self):
                import numpy, random, torch
                self.x = torch.randn(4, 5).t() + random.random() + numpy.random.rand()
            @opbench.variant
            def reference(self): return lambda: self.x.mul_(2)
            @opbench.variant(name="torch")
            def same(self): return lambda: self.x.add_(self.x)
            @opbench.variant
            def wrong(self): return lambda: self.x.mul_(3)
    """)
    assert [(r.status, r.check) for r in results.values()] == [
        ("ok", "passed"),
        ("ok", "passed"),
        ("wrong", "failed"),
    ]
    assert "Greatest absolute difference" in results["wrong"].reason
    assert (results["wrong"].best_us, results["wrong"].samples) == (None, [])
    assert "engine" not in results["torch"].ran
    assert results["torch"].inputs == {
        "x": {"dtype": "torch.float32", "shape": [5, 4], "strides": [1, 5]}
    }


def test_timed_hooks_custom_checks_and_skips():
    results = run("""
        import contextlib
        state = []
        @contextlib.contextmanager
        def inside():
            state.append(1); yield; state.pop()
        @opbench.register
        class Count(opbench.Benchmark):
            def setup(self): self.seen = []
            @opbench.variant
            def reference(self): return lambda: 1 + len(state)
            @opbench.variant
            def stateful(self):
                def call():
                    assert state and not self.seen
                    self.seen.append(1)
                return opbench.Timed(call, inside, self.seen.clear, lambda: len(self.seen))
            @opbench.variant
            def near(self): return lambda: 2
            @opbench.variant
            def far(self): return lambda: 9
            @opbench.variant
            def silent(self): return lambda: None
            @opbench.variant
            def absent(self): raise opbench.Skip("no accelerator")
            @opbench.variant
            def eager(self): return 1
            def check(self, variant, actual, expected): return abs(actual - expected) < 2
            def bytes_moved(self): return 64
    """)
    assert {name: (r.status, r.check) for name, r in results.items()} == {
        "reference": ("ok", "passed"),
        "stateful": ("ok", "passed"),
        "near": ("ok", "passed"),
        "far": ("wrong", "failed"),
        "silent": ("ok", "unchecked"),
        "absent": ("skipped", "unchecked"),
        "eager": ("error", "unchecked"),
    }
    assert results["absent"].reason == "no accelerator"
    assert "must return the callable to time" in results["eager"].reason
    assert results["near"].bytes_moved == 64


PAIR = """
    @opbench.register
    class Pair(opbench.Benchmark):
        @opbench.variant
        def reference(self): return lambda: {}
        @opbench.variant
        def optimized(self): return lambda: 2
"""


def test_the_reference_checks_even_when_not_selected():
    assert run(PAIR.format("1"), variants="optimized")["optimized"].status == "wrong"


@pytest.mark.parametrize("fault", ["1 / 0", "os.abort()"])
def test_a_failing_reference_leaves_the_others_unchecked(fault):
    results = run(PAIR.format(fault))
    assert results["reference"].status == "error"
    assert (results["optimized"].status, results["optimized"].check) == ("ok", "unchecked")
    assert "the reference gave no output" in results["optimized"].reason


def test_fresh_processes_take_turns_with_the_threads_asked_for():
    log = "print(os.getpid(), os.environ['OMP_NUM_THREADS'], file=self.log, flush=True)"
    source = one_variant("A", f"({log}, time.sleep(0.002))", "self.log = open('log', 'a')")
    result = run(source, processes=3, rounds=4, threads=2)["only"]
    assert ([len(process.us) for process in result.samples], result.threads) == ([4, 4, 4], 2)
    calls = Path("log").read_text().splitlines()
    a, b, c = dict.fromkeys(calls)
    assert calls[-24::2] == [a, b, c, c, b, a] * 2
    assert a.endswith(" 2")


def test_setup_runs_only_for_selected_cases():
    run(one_variant("A", "1") + one_variant("B", "1", "open('touched', 'w')"), operators=["A"])
    assert not Path("touched").exists()


def test_resident_cases_stay_within_the_memory_budget():
    count = "type(self).alive.add(self); open('log', 'a').write(f'{len(self.alive)} ')"
    source = one_variant("A", "len(self.x)", f"self.x = b'x' * 10_000_000; {count}", "n: int")
    source += "import weakref\nA.alive = weakref.WeakSet()"
    run(source, set="n={from: 1, to: 30}", group_memory=25, processes=1)
    counts = list(map(int, Path("log").read_text().split()))
    assert (len(counts), max(counts)) == (30, 3)


def test_the_controller_imports_neither_torch_nor_the_benchmark():
    write_benchmark("mine.py", "import torch\n" + one_variant("A", "torch.ones(1)"))
    program = (
        "import opbench, sys; report = opbench.run('mine.py', rounds=1, processes=1);"
        "print(report.complete, 'torch' in report.environment['versions'],"
        " {'torch', 'mine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]) == b"True True set()\n"


def test_from_python_a_report_is_saved_only_on_request():
    write_benchmark("b.py", one_variant("A", "1"))
    opbench.run("b.py", rounds=1)
    assert set(os.listdir()) <= {"b.py", "__pycache__"}
    report = opbench.run("b.py", rounds=1, output="r.json")
    assert opbench.load("r.json").model_dump() == report.model_dump()
    with pytest.raises(TypeError, match="unknown option 'round'; did you mean 'rounds'"):
        opbench.run("b.py", round=1)


@pytest.mark.parametrize("declared", ["3 * 4096", "(2 * 4096, 4096)"])
def test_declared_bytes_get_a_limit_and_no_extra_result(declared):
    source = one_variant("A", "self.x.sum()", "self.x = __import__('numpy').ones(1024)")
    (result,) = run(source + f"    def bytes_moved(self): return {declared}").values()
    assert result.bytes_moved == 3 * 4096
    assert result.limit_us > 0


def test_cold_cache_times_single_calls_and_is_not_compared_with_warm():
    write_benchmark("b.py", one_variant("A", "1"))
    warm, cold = (opbench.run("b.py", rounds=2, cold_cache=flag) for flag in (False, True))
    assert [process.calls for process in cold.results[0].samples] == [1, 1, 1]
    assert "--cold-cache setting differs" in opbench.compare(warm, cold).obstacles[0]
