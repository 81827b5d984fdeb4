"""pytest-benchmark's tests, under `--pytest`."""

import json
from pathlib import Path

import pytest
from commands import QUICK, opbench, write
from projects import gate, verdicts, write_library

CONFTEST = """
    import pytest

    def log(word):
        with open("log.txt", "a") as file:
            print(word, file=file)

    @pytest.fixture(scope="session")
    def server():
        log("up")
        yield
        log("down")

    @pytest.fixture
    def stream(server):
        with open(__file__) as file:
            yield file

    def pytest_benchmark_update_json(config, benchmarks, output_json):
        raise AssertionError
"""
TESTS = """
    import contextvars, os
    import pytest
    from pytest_benchmark.fixture import BenchmarkFixture

    @pytest.mark.benchmark(group="sorting", min_rounds=5)
    @pytest.mark.parametrize("n", [4, 64], ids=["small", "a, b[0]"])
    def test_sorted(benchmark: BenchmarkFixture, n, server):
        assert benchmark(sorted, range(n), reverse=True)[0] == n - 1
        benchmark.extra_info.update(n=n, is_timed=benchmark.stats["mean"] > 0)

    class TestInAClass:
        def test_fixtures_and_blocks_are_alive(self, benchmark, stream, monkeypatch):
            monkeypatch.setenv("ONLY_HERE", "1")
            benchmark.group = "late"
            with open(__file__) as own:
                @benchmark
                def result():
                    return stream.seek(0) + own.seek(0) + int(os.environ["ONLY_HERE"])
            assert result == 1

    def test_pedantic(benchmark):
        live = []
        def setup():
            live.append([1])
            return (live[-1],), {}
        assert benchmark.pedantic(list.pop, setup=setup, teardown=live.remove, rounds=3) == 1
        assert live == [] and "ONLY_HERE" not in os.environ

    def test_wrong(benchmark):
        assert benchmark(abs, -1) == 2

    def test_raises(benchmark):
        benchmark(divmod, 1, 0)

    def test_crashes(benchmark):
        benchmark(os.abort)

    @pytest.mark.skipif(True, reason="not here")
    def test_skipped(benchmark): ...

    @pytest.mark.xfail(reason="a known fault")
    def test_known(benchmark):
        assert benchmark(abs, -1) == 2

    def test_unused(benchmark): ...

    @pytest.mark.benchmark
    def test_whole(stream):
        assert stream.seek(0) == 0

    def test_plain():
        open("ran.txt", "w")
"""


def write_suite():
    write("tests/conftest.py", CONFTEST)
    write("tests/test_it.py", TESTS)
    write("tests/test_unrelated.py", "import not_installed")
    write("pytest.ini", "[pytest]\naddopts = -n 2 --strict-markers --benchmark-sort mean")


def run(*arguments, **options):
    done = opbench("run", "--pytest", *QUICK, "--format", "json", *arguments, **options)
    assert done.stdout, done.stderr
    results = json.loads(done.stdout)["results"]
    return done.returncode, {it["name"].partition("::")[2]: it for it in results}


def test_a_suite_runs_unchanged():
    write_suite()
    code, results = run("tests")
    assert code == 3
    assert {name: it["status"] for name, it in results.items()} == {
        "test_sorted[small]": "ok",
        "test_sorted[a, b[0]]": "ok",
        "TestInAClass::test_fixtures_and_blocks_are_alive": "ok",
        "test_pedantic": "ok",
        "test_wrong": "wrong",
        "test_raises": "error",
        "test_crashes": "error",
        "test_skipped": "skipped",
        "test_known": "skipped",
        "test_unused": "skipped",
        "test_whole": "ok",
    }
    small = results["test_sorted[small]"]
    assert (small["operator"], small["params"]) == (
        "tests/test_it.py::test_sorted",
        {"id": "small"},
    )
    assert (small["group"], small["extra_info"]) == ("sorting", {"n": 4, "is_timed": True})
    assert results["TestInAClass::test_fixtures_and_blocks_are_alive"]["group"] == "late"
    assert results["test_wrong"]["reason"].startswith("assert 1 == 2")
    assert results["test_skipped"]["reason"] == "not here"
    assert not Path("ran.txt").exists()


def test_a_session_fixture_is_made_once_in_each_process_and_torn_down():
    write_suite()
    code, results = run("-k", "sorted or alive", "--threads", "1,2")
    assert (code, len(results)) == (0, 3)
    assert Path("log.txt").read_text().split() == ["up", "up", "down", "down"] * 2


def test_it_needs_no_pytest_benchmark(monkeypatch):
    write_suite()
    write("hidden/sitecustomize.py", "import sys; sys.modules['pytest_benchmark'] = None")
    monkeypatch.setenv("PYTHONPATH", str(Path("hidden").resolve()))
    code, results = run("tests", "--tag-filter", "sorting")
    assert (code, list(results)) == (0, ["test_sorted[small]", "test_sorted[a, b[0]]"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tests"], "add --pytest"),
        (["tests", "-k", "a"], "needs --pytest"),
        (["--pytest", "tests", "-k", "nothing"], "no test that uses the benchmark fixture"),
        (["--pytest", "tests", "-k", "and and"], "Wrong expression"),
        (["--pytest", "tests/test_it.py::test_wrong"], "use -k"),
        (["--pytest", "broken"], "No module named 'missing'"),
    ],
)
def test_bad_input(arguments, message):
    write_suite()
    write("broken/conftest.py", "import missing")
    done = opbench("list", *arguments)
    assert done.returncode == 2 and message in done.stderr, done.stderr


def test_a_gate():
    tests = """
        import mylib
        def test_work(benchmark): benchmark(mylib.work)
        def test_answer(benchmark): benchmark(mylib.answer, 3)
        def test_same(benchmark): benchmark(sorted, range(9))
    """
    for side, ms, factor in (("base", 0.2, 2), ("head", 4, 0)):
        write_library(f"{side}/mylib.py", ms)
        with open(f"{side}/mylib.py", "a") as library:
            library.write(f"def answer(n): return {factor} * n\n")
        write(f"{side}/tests/test_a.py", tests)
        native = (
            "import pytest; pytest.importorskip('native')\ndef test_it(benchmark): benchmark(int)"
        )
        write(f"{side}/tests/test_b.py", native)
    write("base/native.py", "")
    code, comparison = gate("--pytest", "tests", "--base", "dir:base", "--head", "dir:head")
    assert code == 3
    assert verdicts(comparison) == {
        "tests/test_a.py::test_answer": "failed",
        "tests/test_a.py::test_work": "slower",
        "tests/test_b.py::test_it": "missing",
        "tests/test_a.py::test_same": "same",
    }
    assert [row["name"] for row in comparison["rows"] if row["doubt"] == "skipped"] == [
        "tests/test_b.py::test_it"
    ]


def test_a_librarys_changed_default_does_not_hide_its_changed_answer():
    tests = """
        import mylib
        def test_library(benchmark): benchmark(mylib.scaled, 3)
        def test_own(benchmark): benchmark(lambda n=mylib.SIZE: 2 * n)
    """
    for side, value in (("base", 2), ("head", 5)):
        write(f"{side}/mylib.py", f"SIZE = {value}\ndef scaled(n, by={value}): return by * n")
        write(f"{side}/test_a.py", tests)
    code, comparison = gate("--pytest", "--base=dir:base", "--head=dir:head", "--threshold=500%")
    assert code == 3
    assert verdicts(comparison) == {
        "test_a.py::test_library": "failed",
        "test_a.py::test_own": "same",
    }
