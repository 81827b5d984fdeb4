"""Suites as other projects write them: every test is one case, and pays what a program pays."""

from collections import Counter
from pathlib import Path

from commands import write
from projects import gate, verdicts

import opbench

FORMS = """
    import os, time, pytest

    @pytest.mark.benchmark(group="sums")
    def test_marker_with_a_group(): sum(range(100))

    @pytest.mark.codspeed_benchmark
    def test_codspeed_marker(): sum(range(100))

    def test_late_fixture(request): request.getfixturevalue("benchmark")(sum, range(100))

    def fixture_of(request): return request.getfixturevalue("benchmark")

    @pytest.fixture
    def timer(request): return fixture_of(request)

    def test_late_in_a_fixtures_helper(timer): timer(sum, range(100))

    @pytest.mark.parametrize("name", ["benchmark"])
    def test_late_by_a_parameter(request, name): request.getfixturevalue(name)(sum, range(100))

    def test_ordinary(request): request.getfixturevalue("tmp_path")

    def test_setup_takes_the_arguments(benchmark):
        benchmark.pedantic(len, args=([1],), setup=lambda values: None)

    def test_quartiles(benchmark):
        benchmark(sum, range(100))
        assert benchmark.stats.stats.q1 <= benchmark.stats["median"] <= benchmark.stats.stats.q3
        assert benchmark.stats.iterations == 1 and benchmark.stats["name"] == "test_quartiles"
        assert benchmark.stats.as_dict()["stats"]["min"] == benchmark.stats.stats.as_dict()["min"]

    def test_frozen_clock(benchmark, monkeypatch):
        for name in ("perf_counter", "perf_counter_ns", "monotonic"):
            monkeypatch.setattr(time, name, lambda: 0)
        benchmark(sum, range(100))

    @pytest.mark.parametrize("case", list({(f"size {n}", n) for n in range(6)}))
    def test_set_ids(benchmark, case):
        with open("test.log", "a") as log:
            print(case[1], file=log)
        benchmark(sum, range(100))
"""
COLLECTOR = """
    import gc, os, pytest

    def count_nodes(n):
        if "BAD" not in os.environ:
            gc.disable()
        try:
            return len([[[i], [i]] for i in range(n)])
        finally:
            gc.enable()

    def test_guard_removed(benchmark): benchmark(count_nodes, 20000)

    @pytest.mark.parametrize("path", [os.path.abspath(__file__)])
    def test_path_in_its_id(benchmark, path): benchmark(sum, range(2000))
"""


def test_every_form_of_test_is_timed_and_each_id_is_one_case_in_all_processes():
    write("test_forms.py", FORMS)
    results = opbench.run("test_forms.py", pytest=True, rounds=2, processes=3).results
    assert [it.status for it in results] == ["ok"] * 14
    assert not Path(".pytest_cache").exists()
    with open("test.log") as log:
        entered = log.read().split()
    assert [len(set(entered[start : start + 3])) for start in range(0, 18, 3)] == [1] * 6


def test_pytest_takes_its_own_arguments_and_deselected_tests_are_counted(recwarn):
    write("pytest.ini", "[pytest]\naddopts = -m 'not slow'\nmarkers = slow")
    source = """
        import pytest
        def test_quick(benchmark): benchmark(int)
        @pytest.mark.slow
        def test_slow(benchmark, request):
            assert request.config.getoption("--benchmark-only")
            benchmark(int)
    """
    write("test_b.py", source)
    once = {"pytest": True, "rounds": 2, "processes": 1}
    assert "leaves out 1 benchmark test" in opbench.run(**once).notes[0]
    (result,) = opbench.run(pytest_args="-m slow --benchmark-only", **once).results
    assert (result.name, result.status) == ("test_b.py::test_slow", "ok")


def test_the_collector_is_timed_where_it_costs_and_an_id_may_hold_the_sides_path():
    for side in ("old", "new"):
        write(f"{side}/test_b.py", COLLECTOR)
    flags = ["--base", "old", "--head", "new", "--head-env", "BAD=1", "--save-reports", "out"]
    code, comparison = gate("--pytest", "test_b.py", *flags, "--threshold", "30%")
    assert code == 1 and sorted(verdicts(comparison).values()) == ["same", "slower"]
    assert comparison["rows"][0]["why"][0]["kind"] == "collector"
    assert [it.method for it in opbench.load("out/head.json").results] == [17, None]


def test_a_sides_path_is_left_out_of_an_id_however_long_or_foreign_it_is():
    source = """
        import os, pytest
        @pytest.mark.parametrize("path", [__file__, os.fsencode(__file__) + b"~"])
        def test_made(benchmark, path): benchmark(sum, range(99))
        @pytest.mark.parametrize("path", [__file__], ids=str)
        def test_given(benchmark, path): benchmark(sum, range(99))
    """
    base, head = "long" * 30, "größe"
    for side in (base, head):
        write(f"{side}/test_b.py", source)
    flags = ["--base", base, "--head", head, "--threshold", "300%"]
    code, comparison = gate("--pytest", "test_b.py", *flags)
    assert code == 0 and [row["verdict"] for row in comparison["rows"]] == ["same"] * 3


def test_a_long_test_is_called_sparingly_and_a_fixture_that_fails_later_is_reported():
    source = """
        import os, time, pytest
        def count(name):
            with open(name, "a") as file:
                print(os.getpid(), file=file)
            return len(open(name).readlines())
        def test_long(benchmark):
            benchmark(lambda: time.sleep(0.05) or count("calls") and None)
        @pytest.fixture
        def fickle():
            assert count("set-ups") == 1, "only once"
        def test_fickle(benchmark, fickle):
            benchmark(sum, range(9))
    """
    write("test_b.py", source)
    long, fickle = opbench.run("test_b.py", pytest=True, rounds=3).results
    assert long.status == "ok" and fickle.status != "ok" and "only once" in fickle.reason
    with open("calls") as calls:
        assert sorted(Counter(calls).values())[:2] == [3 + 3] * 2  # Three samples, and three more.
