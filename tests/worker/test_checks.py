"""Wrong kernels, honest habits, changed inputs and global state, through real workers."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from commands import REPOSITORY, one_variant, write, write_benchmark
from projects import gate, verdicts

import opbench

ONCE = {"rounds": 2, "processes": 1}


@pytest.fixture
def checks(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    from quality import checks

    return checks


def run(path="b.py", **options):
    results = opbench.run(path, **ONCE | options).results
    return {(result.operator, result.variant): result for result in results}


def test_every_wrong_kernel_is_caught_for_its_own_reason(checks):
    results = checks.variants_in("wrong.py")
    assert len({result.variant for result in results}) >= 15
    causes = {"caches": "stored answer", "never": "a later one", "returns_a_": "would not be timed"}
    for result in results:
        if result.operator == "Writes":
            assert result.check == "unchecked" and result.has_warning("side_effects")
            continue
        is_lazy = result.variant.startswith("returns_a_")
        assert result.status == ("error" if is_lazy else "wrong"), (result.name, result.variant)
        assert not result.samples
        for start, cause in causes.items():
            assert cause in result.reason or not result.variant.startswith(start)


def test_no_correct_operator_or_honest_habit_is_accused(checks):
    results = checks.right_kernels()
    assert len({result.params.get("op") for result in results}) > 40
    assert [(r.name, r.variant, r.reason) for r in results if r.check != "passed"] == []


def test_an_idle_thread_does_not_fail_a_call_that_returns_its_input_and_refuses_nan():
    source = """
        import numpy, threading
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        batch = numpy.ones(8)
    """
    observer = one_variant("Observe", "numpy.asarray_chkfinite(batch)")
    write_benchmark("b.py", textwrap.dedent(source) + observer)
    result = run()["Observe", "only"]
    assert (result.status, result.reason) == ("ok", "there is no reference variant")


def test_a_block_can_set_its_tolerance_and_a_classs_check_still_wins():
    source = """
        import numpy
        @opbench.register
        class Near(opbench.Benchmark):
            def setup(self, error: float): self.error = error
            @opbench.variant
            def reference(self): return lambda: numpy.ones(4)
            @opbench.variant
            def near(self): return lambda: numpy.ones(4) + self.error
        @opbench.register
        class Strict(Near):
            def check(self, variant, actual, expected): return (actual == expected).all()
    """
    write_benchmark("b.py", source)
    # The second block names 0.001 again, and its default tolerance must hold too.
    loose = "{params: {error: [0.01, 0.1, 0.001]}, tolerance: {rtol: 2e-2}}"
    block = f"[{loose}, {{params: {{error: 0.001}}}}]"
    write("b.yaml", f"Near: {block}\nStrict: {block}")
    results = opbench.run("b.py", variants="near", **ONCE).results
    assert [each.status for each in results] == ["ok", *["wrong"] * 5]
    assert "tolerance: {rtol" in results[2].reason and "check(" in results[2].reason


@pytest.mark.parametrize(
    ("setup", "call", "is_restored"),
    [
        ("self.x = numpy.random.rand(64) + 1", "numpy.log(self.x, self.x)", True),
        ("self.x = numpy.random.rand(64)", "numpy.multiply(self.x, 1e-9, self.x)", True),
        ("self.x = [3, 1, 2]", "(self.x != [1, 2, 3] and time.sleep(0.002), self.x.sort())", True),
        ("self.x = [3, 1, 2]", "self.x.pop()", True),
        ("self.x = numpy.random.rand(64) + 1", "setattr(self, 'x', numpy.log(self.x))", True),
        ("self.x = numpy.random.rand(64)", "numpy.negative(self.x, self.x)", False),
    ],
)
def test_changed_inputs_are_put_back_only_where_that_matters(setup, call, is_restored):
    write_benchmark("b.py", "import numpy\n" + one_variant("A", call, setup))
    (result,) = run().values()
    assert (result.status, result.changed_inputs) == ("ok", ["x"])
    assert result.method == (2 if is_restored else None)
    assert ("inputs" in [each.kind for each in result.warnings]) == is_restored
    assert result.best_us >= 2000 or "sleep" not in call


def test_inputs_that_decay_only_during_the_samples_are_timed_again():
    call = "(numpy.multiply(self.x, 0.4, self.x), self.x.any() or open('saw zeros', 'a').close())"
    write_benchmark("b.py", "import numpy\n" + one_variant("A", call, "self.x = numpy.arange(9.)"))
    (result,) = run(iterations=2000).values()
    assert Path("saw zeros").exists() and result.method == 2


def test_global_state_stays_with_the_benchmark_that_set_it():
    state = (
        "(str(torch.get_default_dtype()), torch.is_grad_enabled(), sys.float_info.min / 2 == 0, "
        "torch.get_float32_matmul_precision(), numpy.geterr()['divide'])"
    )

    def recording(name, setup="pass"):
        return one_variant(name, f"print({state}, file=open('{name}', 'a'))", setup)

    imports = "import numpy, torch\n"
    in_setup = (
        "torch.set_grad_enabled(False); torch.set_flush_denormal(True); numpy.seterr('ignore'); "
        "torch.set_float32_matmul_precision('medium'); torch.set_num_threads(3)"
    )
    write("s/doubles.py", "import torch\ntorch.set_default_dtype(torch.float64)")
    write_benchmark("s/a.py", "import doubles\n" + imports + recording("A"))
    write_benchmark("s/b.py", imports + recording("B", in_setup) + recording("C"))
    write_benchmark("s/d.py", "import doubles\n" + imports + recording("D"))
    results = run("s")
    seen = {name: set(Path(name).read_text().splitlines()) for name in "ABCD"}
    assert seen["A"] == seen["D"] == {"('torch.float64', True, False, 'highest', 'warn')"}
    assert seen["B"] == {"('torch.float32', False, True, 'medium', 'ignore')"}
    assert seen["C"] == {"('torch.float32', True, False, 'highest', 'warn')"}
    warned = {
        key[0]: it.text for key, r in results.items() for it in r.warnings if it.kind == "threads"
    }
    assert warned.keys() == {"B"} and "--threads 3" in warned["B"]


def test_variables_that_choose_kernels_are_recorded_and_shown(monkeypatch):
    write_benchmark("b.py", "import torch\n" + one_variant("A", "1"))
    before = opbench.run("b.py", **ONCE)
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    monkeypatch.setenv("MY_TOKEN", "secret")
    after = opbench.run("b.py", **ONCE)
    assert after.environment["cpu_capability"] in ("DEFAULT", "NO AVX")
    assert "secret" not in after.model_dump_json()
    differences = opbench.compare(before, after).differences
    assert differences["variables.ATEN_CPU_CAPABILITY"] == (None, "default")


def oldest_python():
    found = os.environ.get("OPBENCH_OLDEST_PYTHON") or shutil.which("python3.10")
    works = found and subprocess.run([found, "-c", ""], capture_output=True).returncode == 0
    assert works or not os.environ.get("OPBENCH_OLDEST_PYTHON")
    return found if works else pytest.skip("it needs python3.10, or $OPBENCH_OLDEST_PYTHON")


def test_a_worker_needs_only_python_3_10():
    source = """
        @opbench.register
        class Sort(opbench.Benchmark):
            def setup(self): self.items = [n * 7919 % 1000 / 7 for n in range(1000)]
            @opbench.variant
            def reference(self): return lambda: sorted(self.items)
            @opbench.variant
            def in_place(self): return lambda: self.items.sort() or self.items
    """
    write_benchmark("b.py", source)
    side = f"python:{oldest_python()}"
    code, comparison = gate("b.py", "--base", side, "--head", side, "--save-reports", "out")
    assert (code, verdicts(comparison)) == (0, {"Sort": "same"})
    report = opbench.load("out/head.json")
    assert report.environment["versions"]["python"].startswith("3.10.")
    assert [result.check for result in report.results] == ["passed", "passed"]
