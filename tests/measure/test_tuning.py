"""--threads as an axis, flops and --baseline."""

import json
import re
from pathlib import Path

import pytest
from commands import QUICK, opbench, saved, write_benchmark
from projects import gate
from reports import result, write_report

from opbench import compare, load

SOURCE = """
    @opbench.register
    class Sum(opbench.Benchmark):
        def setup(self, n: int = 100):
            self.items, self.threads = list(range(n)), int(os.environ["OMP_NUM_THREADS"])
        def flops(self): return 1000 * self.threads
        @opbench.variant
        def reference(self): return lambda: sum(self.items)
        @opbench.variant
        def backwards(self): return lambda: sum(reversed(self.items))
"""


def test_each_thread_count_is_measured_and_can_be_resumed(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    write_benchmark("b.py", SOURCE)
    flags = ["--threads", "2,1", "--set", "n=10,20", "--baseline", "backwards"]
    done = opbench("run", "b.py", *QUICK, *flags, "-o", "out.json")
    assert done.returncode == 0
    report = saved()
    assert [(it["threads"], it["flops"]) for it in report["results"]] == [
        *[(1, 1000)] * 4,
        *[(2, 2000)] * 4,
    ]
    assert "# Name: Sum_n10_variantreference_threads2\n" in done.stdout
    assert "# Input: n: 10, variant: reference, threads: 2\n" in done.stdout
    table = done.stdout[done.stdout.rindex("Execution Time") :]
    assert all(word in table for word in ("vs backwards", "vs 1 thread", "GFLOP/s"))
    cases = re.findall(r"^(\d+) +(\d) +reference", table, re.MULTILINE)
    assert cases == [("10", "1"), ("10", "2"), ("20", "1"), ("20", "2")]

    Path("out.json").write_text(json.dumps(report | {"results": report["results"][:6]}))
    assert "1 are left" in opbench("run", "--resume", "out.json").stderr
    assert len(saved()["results"]) == 8 and saved()["baseline"] == "backwards"


def test_a_gate_judges_each_thread_count():
    write_benchmark("b.py", SOURCE)
    _, comparison = gate("b.py", "--base", "dir:.", "--threads", "1,2", "--variants", "reference")
    assert sorted(row["threads"] for row in comparison["rows"]) == [1, 2]


def test_the_ratios_and_the_rate():
    results = [
        result(us=8, variant="a", flops=16_000),
        result(us=4, variant="b"),
        result(us=2, variant="a", threads=4),
        result("Other", us=16, variant="a", group="g"),
        result("Third", us=4, variant="a", group="g"),
    ]
    frame = load(write_report("r.json", results, baseline="b")).to_frame()
    frame = frame.select_dtypes("number").fillna(0)
    assert list(frame["speedup_over_baseline"]) == [0.5, 1, 0, 0, 0]
    assert list(frame["speedup_over_fewest_threads"]) == [1, 1, 4, 0, 0]
    assert list(frame["speedup_over_fastest_in_group"]) == [0, 0, 0, 0.25, 1]
    assert list(frame["gflop_per_s"]) == [2, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--threads", "1,x"], "--threads takes counts"),
        (["--threads", "1,0"], "--threads must be from 1"),
        (["--baseline", "backward"], "did you mean 'backwards'"),
        (["--baseline", "backwards", "--variants", "reference"], "add it to --variants"),
    ],
)
def test_bad_flags(flags, message):
    done = opbench("run", write_benchmark("b.py", SOURCE), *flags)
    assert done.returncode == 2 and message in done.stderr


def test_stored_reports_take_another_baseline_and_compare_across_thread_counts():
    one = write_report("one.json", [result(us=8, variant="a|b"), result(us=4, variant="c")])
    two = write_report("two.json", [result(us=4, variant="a|b", threads=2)])
    assert (
        "| vs a\\|b |" in opbench("show", one, "--baseline", "a|b", "--format", "markdown").stdout
    )
    assert opbench("show", one, "--baseline", "nope").returncode == 2
    assert compare(one, two).exit_code == 4
    assert compare(one, two, force=True).counts() == {"faster": 1, "missing": 1}
