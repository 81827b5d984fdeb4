import json
from pathlib import Path

import pytest
from commands import FIXTURES, QUICK, assert_holds, opbench, saved
from reports import result, write_report

import opbench as api
from opbench.analysis.paired import tail_across_suite


def shard(number, of=3, suite="s", results=None, **fields):
    shards = {"of": of, "numbers": [number], "suite": suite}
    results = results or [result(f"Op{number}")]
    return write_report(
        f"{number}-{len(list(Path().iterdir()))}.json", results, shards=shards, **fields
    )


def test_shards_cover_the_suite_once_and_keep_variants_together(suite):
    for number in (1, 2):
        opbench("run", "bench", *QUICK, "--shard", f"{number}/2", "-o", f"{number}.json")
    assert [r["params"]["N"] for r in saved("2.json")["results"]] == [1, 1, 3, 3, 5, 5]
    assert opbench("merge", "2.json", "1.json", "-o", "out.json").returncode == 0
    assert saved()["complete"] and len(saved()["results"]) == 12
    assert opbench("run", "bench", "--shard", "7/7", "-o", "empty.json").returncode == 0
    assert opbench("run", "bench", "--shard", "0/2").returncode == 2


def test_a_missing_shard_makes_it_incomplete_until_it_is_added():
    done = opbench("merge", shard(1), shard(3, cpu="B"), "-o", "part.json")
    assert (done.returncode, saved("part.json")["complete"]) == (4, False)
    assert "missing shards: 2/3" in done.stderr
    assert opbench("merge", "part.json", shard(2, complete=False), "-o", "out.json").returncode == 4
    assert opbench("merge", "part.json", shard(2), "-o", "out.json").returncode == 0
    assert {r["operator"]: r["machine"]["cpu"] for r in saved()["results"]} == {
        "Op1": "A",
        "Op2": "A",
        "Op3": "B",
    }
    comparison = api.compare("out.json", write_report("a.json", [result("Op1"), result("Op3")]))
    assert [(row.name, row.verdict) for row in comparison.rows] == [
        ("Op3", "inconclusive"),
        ("Op2", "missing"),
        ("Op1", "same"),
    ]
    assert comparison.exit_code == 4


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"number": 1}, "both hold shard 1"),
        ({"number": 2, "results": [result("Op1", variant="other")]}, "both hold Op1"),
        ({"number": 2, "commit": "b" * 40}, "differ in their commit"),
        ({"number": 2, "of": 4}, "number of shards"),
        ({"number": 2, "suite": "t"}, "selection of cases"),
        ({"number": 2, "method": 2}, "timing method"),
        ({"number": 2, "request": {"options": {"threads": 2}}}, "flags for measuring"),
    ],
)
def test_what_does_not_belong_together_is_refused(other, cause):
    done = opbench("merge", shard(1), shard(**other), "-o", "out.json")
    assert (done.returncode, cause in done.stderr, Path("out.json").exists()) == (2, True, False)


def test_a_sharded_gate_merges_into_one_verdict(suite):
    sides = ["--base", "dir:.", "--head", "dir:.", "--set", "N=1,2", "--threshold", "900%"]
    for number in (1, 2, 3):
        done = opbench("gate", "bench", *sides, "--shard", f"{number}/3", "-o", f"{number}.json")
        assert done.returncode == 0, done.stdout
    assert opbench("merge", "1.json", "2.json", "-o", "part.json").returncode == 4
    assert opbench("merge", "part.json", "3.json", "-o", "out.json").returncode == 0
    assert "Pass: 4 same" in opbench("show", "out.json").stdout


def test_the_shards_share_one_allowance_of_false_alarms():
    assert 4 * tail_across_suite(5, shards=4) == pytest.approx(tail_across_suite(5))


def test_a_version_1_comparison_opens_whole():
    file = FIXTURES / "comparison_v1.json"
    assert_holds(json.loads(opbench("show", file, "--format", "json").stdout), saved(file))


def test_resuming_measures_only_what_is_left(suite):
    Path(f"{suite}.interrupt").touch()
    assert (
        opbench("run", "bench", *QUICK, "--group-memory", "1", "-o", "out.json").returncode == 130
    )
    finished = saved()["results"]
    assert 0 < len(finished) <= 6
    Path(f"{suite}.interrupt").unlink()
    suite.write_text("")
    for other_flags in (["--processes", "3"], ["--set", "N=5"]):
        done = opbench("run", "--resume", "out.json", *other_flags)
        assert (done.returncode, saved()["results"]) == (2, finished)
    assert opbench("run", "--resume", "out.json").returncode == 0
    assert saved()["complete"] and len(saved()["results"]) == 12
    assert saved()["results"][: len(finished)] == finished
    assert set(map(int, suite.read_text().split())) == set(range(len(finished) // 2, 6))
