"""pytest-benchmark's saved results."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import write
from reports import result, write_report

import opbench
from opbench.formats.writers import formats_for, render
from opbench.history.trends import read_history
from opbench.measure.machine import machine_facts

CPU = {"brand_raw": "Chip", "family": 6, "model": 85}
TESTS = """
import pytest

class TestA:
    @pytest.mark.benchmark(group="sums")
    @pytest.mark.parametrize("text", ["a::b[0]"])
    def test_b(self, benchmark, text):
        benchmark.extra_info["rows"] = 3
        benchmark.pedantic(len, [text], rounds=5, iterations=2)
"""


def entry(us=10.0, name="test_a", **stats):
    times = {"min": us * 0.9e-6, "median": us * 1e-6, "rounds": 3}
    return {"name": name, "fullname": f"t.py::{name}", "stats": times | stats}


def save(path, *entries, cpu=CPU, commit="c" * 40, time="2026-03-01T10:00:00.123456"):
    facts = {"machine_info": {"system": "Linux", "cpu": cpu}, "commit_info": {"id": commit}}
    return write(path, json.dumps(facts | {"benchmarks": entries, "datetime": time}))


def test_what_the_plugin_itself_writes_with_and_without_rounds(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)  # It would turn the plugin off.
    write("tests/test_x.py", TESTS)
    flags = ["--benchmark-autosave", "--benchmark-json=full.json", "--rootdir=."]
    subprocess.run([sys.executable, "-m", "pytest", *flags], check=True, capture_output=True)
    (saved,) = Path(".benchmarks").glob("*/0001_*.json")
    stats = json.loads(saved.read_text())["benchmarks"][0]["stats"]
    for path, rounds in (("full.json", [(2, 5)]), (saved, [])):
        report = opbench.load(path)
        (it,) = report.results
        assert it.operator == "tests/test_x.py::TestA::test_b"
        assert (it.name, it.params) == (f"{it.operator}[a::b[0]]", {"id": "a::b[0]"})
        assert (it.variant, it.only_variant, it.tags) == ("benchmark", True, ["sums"])
        assert (it.group, it.extra_info) == ("sums", {"rows": 3})
        assert (it.best_us, it.median_us) == (stats["min"] * 1e6, stats["median"] * 1e6)
        assert [(each.calls, len(each.us)) for each in it.samples] == rounds
        assert all(render(report, name) for name in formats_for("report"))
        assert opbench.load(write("again.json", render(report, "json"))).results == report.results
    if "family" in (own := machine_facts()["cpu"]):
        assert report.environment["cpu"] == own
    assert len(read_history(Path(".benchmarks"), 0.05, (), print).trends) == 1


def test_an_old_file_with_shortened_rounds():
    old = entry(20, "test_b[1-x]", data=[1e-3, "and so on"])
    old |= {"fullname": "t[0].py::TestA::()::test_b[1-x]", "params": None, "group": 7}
    report = opbench.load(save("old.json", old, cpu=None, commit="unversioned"))
    (it,) = report.results
    assert (it.name, it.params) == ("t[0].py::TestA::test_b[1-x]", {"id": "1-x"})
    assert (it.tags, it.median_us, it.samples) == (["7"], pytest.approx(20), [])
    facts = [report.environment[name] for name in ("time", "cpu", "git")]
    assert facts == ["2026-03-01T10:00:00+00:00", None, None]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([], "this pytest-benchmark JSON holds no results"),
        ([entry(), {"name": "test_b"}], "entry 2: stats: Field required"),
        ([entry(median=None)], "entry 1: stats.median: Input should be a valid number"),
        ([entry(-1)], "is not a time"),
        ([entry(data=[1, 2, 10**400])], "is not a time"),
        ([entry(1), entry(2)], "appears 2 times .* choose with --occurrence"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(entries, cause):
    with pytest.raises(opbench.InputError, match=cause):
        opbench.load(save("bad.json", *entries))


def test_comparing_with_its_own_files_and_with_ours():
    def verdicts(after, **options):
        comparison = opbench.compare("old.json", after, **options)
        return comparison.exit_code, [row.verdict for row in comparison.rows]

    save("old.json", entry(10, "test_a[1]"), entry(10, "test_b"))
    new = save("new.json", entry(10.5, "test_a[1]"), entry(20, "test_b"))
    assert verdicts(new) == (1, ["slower", "same"])
    named = {"variant": "benchmark", "only_variant": True}
    ours = [
        result("t.py::test_a", 5, params={"id": "1"}, name="t.py::test_a[1]", **named),
        result("t.py::test_b", 10, **named),
    ]
    same_cpu = write_report("same.json", ours, cpu="Chip (family 6, model 85)")
    assert verdicts(same_cpu) == (0, ["same", "faster"])
    other_cpu = write_report("other.json", ours)
    assert verdicts(other_cpu) == (4, ["inconclusive"] * 2)
    assert verdicts(other_cpu, force=True) == (0, ["same", "faster"])


def test_a_folder_of_saved_runs_is_a_history_for_each_interpreter():
    for day in range(1, 13):
        when = {"commit": f"{day:012}", "time": f"2026-02-{day:02}T03:00:00"}
        save(f"runs/Linux-CPython-3.11-64bit/{day:04}_x.json", entry(10 + 5 * (day > 6)), **when)
        save(f"runs/Linux-PyPy-3.11-64bit/{day:04}_x.json", entry(2), **when)
    write("runs/Linux-PyPy-3.11-64bit/0013_cut.json", '{"machine_info": {')
    write_report("runs/archive/2025_01.json", [result()])
    for _ in ("read", "cached"):
        history = read_history(Path("runs"), 0.05, (), print)
        ((trend, change),) = history.changes()
        assert trend.machine.startswith("Linux-CPython-3.11-64bit, Chip")
        assert change.commits == "000000000006..000000000007"
        assert [len(each.us) for each in history.trends] == [12, 12]
        assert list(history.skipped) == ["Linux-PyPy-3.11-64bit/0013_cut.json"]
