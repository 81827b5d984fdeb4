"""torch.compile, as a run sees it and a gate judges it."""

from contextlib import closing

import pytest
import torch
from commands import write, write_benchmark
from in_process import results_of
from projects import gate

import opbench
from opbench.analysis.compilations import compilation_differences, judge_compile_time
from opbench.formats.writers import render
from opbench.report.model import Compilation, CompileEvent
from opbench.worker import dynamo
from opbench.worker.global_state import GlobalState

ONCE = {"rounds": 2, "processes": 1}


@pytest.fixture(autouse=True)
def nothing_compiled():
    torch.compiler.reset()


def seen_in(function, inputs=lambda: [torch.ones(4)], **options):
    class Compiled(opbench.Benchmark):
        @opbench.variant
        def only(self):
            compiled, given = torch.compile(function, backend="eager", **options), inputs()
            return lambda: [compiled(each) for each in given]

    return results_of(Compiled)["only"]


def helper(x):
    print(end="")
    return x + 1


def test_a_break_is_counted_once_with_its_line_however_deep_it_lies():
    result = seen_in(lambda x: helper(x * 2) * 3)
    (found,) = result.compilation.breaks
    assert (found.file, found.code, found.function) == (
        "test_compile.py",
        'print(end="")',
        "helper",
    )
    assert found.line == helper.__code__.co_firstlineno + 1 and "print" in found.reason
    assert result.compilation.graphs > 1 and result.compilation.fell_back is False
    assert "breaks" in render(opbench.Report(results=[result]), "table")


def test_a_recompile_has_its_guard_and_the_limit_is_a_fallback():
    result = seen_in(lambda x: x + 1, lambda: [torch.ones(n) for n in range(2, 14)], dynamic=False)
    found = result.compilation
    assert (found.graphs, found.fell_back) == (8, True) and result.has_warning("compile")
    assert (
        "size mismatch" in found.recompiles[0].guard
        and "compiled(each)" in found.recompiles[0].code
    )


def test_what_torch_does_not_tell_is_unknown(monkeypatch):
    def without_logging(self, owner, name, around, wrap=dynamo.Watcher._wrap):
        return name == "_compile" and wrap(self, owner, name, around)

    monkeypatch.setattr(dynamo.Watcher, "_wrap", without_logging)
    result = seen_in(helper)
    assert result.compilation.breaks is None and "unknown" in render(
        opbench.Report(results=[result]), "table"
    )
    judged = compilation_differences(result.compilation, result.compilation).judgements()
    assert {it.verdict for it in judged} == {"inconclusive"}


def test_the_compilers_settings_stay_with_the_benchmark_that_set_them():
    with closing(GlobalState(lambda _: None)) as state:
        torch._dynamo.config.suppress_errors = True
        torch.compiler.set_stance("force_eager")
        own = state.capture()
        state.force({})
        assert (torch._dynamo.config.suppress_errors, dynamo.stance().stance) == (False, "default")
        state.force(own)
        assert torch._dynamo.config.suppress_errors and dynamo.stance().stance == "force_eager"


def broken(*places):
    events = [
        CompileEvent(file="m.py", line=n, function=f, kind=k, code=c) for n, f, k, c in places
    ]
    return Compilation(graphs=2, breaks=events, recompiles=[], fell_back=False)


@pytest.mark.parametrize(
    ("head", "new_lines"),
    [
        ([(50, "forward", "item", "y = x.item()")], []),
        ([(9, "renamed", "item", "z = w.item()")], []),
        ([(5, "forward", "item", "log(s.item())"), (6, "forward", "item", "y = x.item()")], [5]),
        ([(9, "other", "item", "log(w.sum().item())")], [9]),
        ([(7, "forward", "print", "print(x)")], [7]),
    ],
)
def test_only_a_break_that_base_lacks_is_new(head, new_lines):
    found = compilation_differences(broken((5, "forward", "item", "y = x.item()")), broken(*head))
    assert [each.line for each in found.breaks] == new_lines


def test_a_break_stays_old_in_a_renamed_function_but_not_in_another_one():
    def old_name(x):
        print(end="")
        return x + 1

    def new_name(x):
        print(x.shape)
        return x + 1

    base, head = seen_in(old_name).compilation, seen_in(new_name).compilation
    assert (base.functions, head.functions) == (["old_name"], ["new_name"])
    assert compilation_differences(base, head).breaks == []
    head = head.model_copy(update={"functions": ["new_name", "old_name"]})
    assert [it.function for it in compilation_differences(base, head).breaks] == ["new_name"]


@pytest.mark.parametrize(
    ("ratio", "verdict"), [(1, "same"), (1.2, "inconclusive"), (1.5, "slower")]
)
def test_compile_time_gets_an_interval(ratio, verdict):
    pairs = [(2, 2 * ratio * noise) for noise in (0.95, 1, 1.05)]
    assert judge_compile_time(pairs, 0.2).verdict == verdict


def test_each_size_of_a_sweep_is_compiled_and_a_compiled_model_is_timed_whole():
    source = """
        import torch
        def chain(x): return x * 2 + 1
        @opbench.register
        class Chain(opbench.Benchmark):
            def setup(self, n: int): self.x = torch.randn(n)
            @opbench.variant
            def reference(self): return lambda: chain(self.x)
            @opbench.variant
            def compiled(self):
                fused = torch.compile(chain, backend="eager", dynamic=False)
                return lambda: fused(self.x)
        def build():
            model = torch.compile(torch.nn.Linear(4, 4), backend="eager", fullgraph=True)
            return model, torch.randn(4)
    """
    write_benchmark("b.py", source)
    with pytest.warns(UserWarning, match="timed only as a whole"):
        report = opbench.run("b.py", "b.py:build", set={"n": list(range(2, 12))}, **ONCE)
    counts = [
        (it.compilation.graphs, it.compilation.recompiles)
        for it in report.results
        if it.compilation
    ]
    assert counts == [(1, [])] * 11 and len(report.results) == 21


def test_a_gate_fails_on_a_new_break_and_leaves_the_users_cache_alone(monkeypatch, tmp_path):
    source = """
        import os, torch
        def layer(x):
            x = x * 2
            if os.environ.get("BAD"): print(end="")
            return x + 1
        def test_layer(benchmark):
            benchmark(torch.compile(layer, backend="eager"), torch.ones(4))
    """
    write("test_b.py", source)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "users"))
    flags = ["--head-env", "BAD=1", "--compile-threshold", "1000%", "--threshold", "1000%"]
    code, comparison = gate("--pytest", "test_b.py", *flags)
    (row,) = comparison["rows"]
    verdicts = {it["metric"]: it["verdict"] for it in row["judgements"]}
    assert verdicts == {
        "time": "same",
        "graph_breaks": "slower",
        "recompiles": "same",
        "compile_time": "same",
    }
    assert (
        code == 1 and row["why"][0]["kind"] == "compile" and "test_b.py:5" in row["why"][0]["text"]
    )
    assert not (tmp_path / "users").exists()


def test_code_that_never_compiles_does_not_import_dynamo():
    source = """
        import torch
        @opbench.register
        class Plain(opbench.Benchmark):
            @opbench.variant
            def only(self):
                return lambda: torch.ones(1) / ("torch._dynamo" not in sys.modules or None)
    """
    write_benchmark("b.py", source)
    (result,) = opbench.run("b.py", **ONCE).results
    assert (result.status, result.compilation) == ("ok", None)
